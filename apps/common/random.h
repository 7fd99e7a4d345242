/* SPDX-License-Identifier: MIT */
/* Random numbers. common.h has a generator of whole words for C++. */
#pragma once

#include <stdint.h>

#define RANDOM_STEP UINT64_C(0x9e3779b97f4a7c15)

/* The finalizer of SplitMix64, and a good hash of one word. */
static inline uint64_t random_mix(uint64_t z)
{
	z = (z ^ (z >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
	z = (z ^ (z >> 27)) * UINT64_C(0x94d049bb133111eb);
	return z ^ (z >> 31);
}

/* A state for random_below(), unrelated to that of any nearby seed or stream. */
static inline uint64_t random_state(uint64_t seed, uint64_t stream)
{
	return random_mix(seed * UINT64_C(0xd1342543de82ef95) + (stream + 1) * RANDOM_STEP);
}

/*
 * A number below limit in four instructions, from Knuth's 64-bit linear congruential
 * generator. Its low bits are poor; scaling by multiplication uses the high ones.
 */
static inline uint64_t random_below(uint64_t *state, uint64_t limit)
{
	*state = *state * UINT64_C(6364136223846793005) + 1;
	return (unsigned __int128)*state * limit >> 64;
}
