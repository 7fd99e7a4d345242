/* SPDX-License-Identifier: MIT */
/* The step of chains.c. Each block begins with four links, and the state picks one. */
#include <hitchhike.h>

struct maze_state {
	uint64_t dice, sum;
};

int maze_step(struct hitchhike_step *step)
{
	const uint64_t *block = step->block;
	struct maze_state *state = step->state;
	uint64_t link = block[state->dice >> 62];

	state->dice = state->dice * 6364136223846793005 + 1;
	state->sum = state->sum * 31 + block[4] + block[63];
	if (!link)
		return 0;
	step->offset = link;
	return 1;
}
