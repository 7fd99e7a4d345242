// SPDX-License-Identifier: MIT
/*
 * It finishes at a leaf, or at a page that is not the one that it expects. It cannot
 * afford a page's checksum, so it may also be led to the wrong leaf.
 */
#include "step.h"

#define PAGE_SIZE 4096
#define MOST_KEYS 254

int descend(struct hitchhike_step *step)
{
	const struct step_page *page = step->block;
	struct descent *descent = step->state;
	/* In memory, where the verifier forgets it. It would otherwise try each of 255 ranks. */
	volatile uint32_t *rank = &descent->rank;
	uint64_t key = descent->key, child;

	if (!descent->level || page->level != descent->level || page->id != descent->id)
		return 0;

	*rank = 0;
#pragma GCC unroll 8
	for (uint64_t width = 128; width; width /= 2) {
		uint64_t probe = (*rank & 0xff) + width - 1;

		if (probe < MOST_KEYS && probe < page->count && page->keys[probe] <= key)
			*rank = probe + 1;
	}
	child = *rank;
	if (child > MOST_KEYS)
		return 0;

	descent->id = page->children[child] >> 1;
	descent->level--;
	step->offset = descent->id * PAGE_SIZE;
	return 1;
}
