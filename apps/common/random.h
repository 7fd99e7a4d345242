/* SPDX-License-Identifier: MIT */
/* Random block numbers in four instructions each. */
#ifndef HITCHHIKE_RANDOM_H
#define HITCHHIKE_RANDOM_H

#include <stdint.h>

/* A state unrelated to that of any nearby seed or stream (SplitMix64). */
static inline uint64_t random_state(uint64_t seed, uint64_t stream)
{
	uint64_t z = seed * UINT64_C(0xd1342543de82ef95) +
		     (stream + 1) * UINT64_C(0x9e3779b97f4a7c15);

	z = (z ^ (z >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
	z = (z ^ (z >> 27)) * UINT64_C(0x94d049bb133111eb);
	return z ^ (z >> 31);
}

/*
 * A number below limit, from Knuth's 64-bit linear congruential generator.
 * Its low bits are poor; scaling by multiplication uses the high ones.
 */
static inline uint64_t random_below(uint64_t *state, uint64_t limit)
{
	*state = *state * UINT64_C(6364136223846793005) + 1;
	return (unsigned __int128)*state * limit >> 64;
}

#endif
