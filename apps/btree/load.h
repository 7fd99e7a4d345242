/* SPDX-License-Identifier: MIT */
#pragma once

#include <functional>

#include "file.h"

namespace btree {

/* Replace what the file holds with records at version zero. next_key() gives rising keys. */
void bulk_load(File &file, const Contents &contents, const std::function<Key()> &next_key);

} // namespace btree
