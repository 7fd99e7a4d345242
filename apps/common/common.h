// SPDX-License-Identifier: MIT
// This folder's C headers, for C++.
#pragma once

#include <cstdint>

extern "C" {
#include "cli.h"
#include "die.h"
#include "json.h"
#include "new_file.h"
#include "random.h"
}

constexpr uint64_t divide_up(uint64_t value, uint64_t unit) { return (value + unit - 1) / unit; }

// SplitMix64. Stored graphs follow from its numbers.
class Random {
public:
    explicit Random(uint64_t state) : state_(state) {}
    // Unrelated to any nearby seed or stream.
    Random(uint64_t seed, uint64_t stream) : state_(random_mix(random_mix(seed) + stream)) {}

    uint64_t next() { return random_mix(state_ += RANDOM_STEP); }
    uint64_t below(uint64_t limit) { return __uint128_t{next()} * limit >> 64; }
    // From zero up to, but without, one.
    double fraction() { return (next() >> 11) * 0x1p-53; }

private:
    uint64_t state_;
};
