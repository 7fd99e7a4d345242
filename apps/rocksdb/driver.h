// SPDX-License-Identifier: MIT
// What the parts of the benchmark driver share.
#pragma once

#include <string>

#include "common.h"

struct Settings {
    std::string folder;
    const char *engine = "auto";

    uint64_t records = 1'000'000, value_size = 120;
    uint64_t files = 0; // or as few as keep each within 1 GiB

    uint64_t operations = 100'000, batch = 64, cache = 1 << 20, threads = 1, seed = 1;
};

// Each prints one JSON object.
void load(const Settings &settings);
void look_up(const Settings &settings);
