// SPDX-License-Identifier: MIT
/* One step of a lookup. A damaged index ends it with values still wanted. */
#include "format.h"

/* The mask shows the verifier that all of it lies in the block. */
#define IN_BLOCK(type, step, within) \
	((const type *)((const char *)(step)->block + \
			((within) & (HITCHHIKE_STEP_SIZE - sizeof(type)))))

/* Returns the link to follow, or zero. */
static inline uint64_t search_node(const struct node *node, struct lookup *lookup)
{
	const uint64_t key = lookup->key, *beyond = node->keys;

	if (node->level != lookup->level-- || key < node->keys[0])
		return 0;
#pragma GCC unroll 5
	for (uint64_t width = (NODE_KEYS + 1) / 2; width; width /= 2) {
		if (beyond[width - 1] <= key)
			beyond += width;
		/* Or clang works out an index, which in eBPF takes twice the instructions. */
		__asm__("" : "+r"(beyond));
	}
	/* The links follow the keys. */
	return beyond[NODE_KEYS - 1];
}

static inline uint64_t take_value(const struct value *value, struct lookup *lookup)
{
	if (value->key != lookup->key)
		return 0;
	lookup->key++;
	lookup->sum += value->number;
	return --lookup->wanted ? value->next : 0;
}

int lookup_step(struct hitchhike_step *step)
{
	struct lookup *lookup = step->state;
	uint64_t link;

	for (uint64_t turn = 0, turns = lookup->padding; turn < turns && turn < MOST_PADDING; turn++)
		__asm__ volatile("");

	if (lookup->level)
		link = search_node(IN_BLOCK(struct node, step, lookup->within), lookup);
	else
		link = take_value(IN_BLOCK(struct value, step, lookup->within), lookup);
	if (!link)
		return 0;
	lookup->within = link & lookup->block_mask;
	step->offset = link - lookup->within;
	return 1;
}
