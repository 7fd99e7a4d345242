/* SPDX-License-Identifier: MIT */
/* Values that show whose they are and whether they are whole. */
#pragma once

#include "page.h"

namespace btree {

inline Value make_value(Key key, uint64_t version)
{
	Value value = { key, version };
	uint64_t filler = random_mix(key + random_mix(version));

	for (size_t i = 2; i < value.size(); i++)
		value[i] = filler + i;
	return value;
}

inline Key key_of(const Value &value) { return value[0]; }
inline uint64_t version_of(const Value &value) { return value[1]; }
inline bool intact(Key key, const Value &value)
{
	return value == make_value(key, version_of(value));
}

} // namespace btree
