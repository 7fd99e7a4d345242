/* SPDX-License-Identifier: MIT */
/* Blocks of one size that are kept for reuse. malloc() keeps too few for a batch. */
#pragma once

#include <stdlib.h>

struct spares {
	struct spares *next;
};

static inline void *take_spare(struct spares *spares, size_t size)
{
	struct spares *block = spares->next;

	if (!block)
		return malloc(size);
	spares->next = block->next;
	return block;
}

static inline void keep_spare(struct spares *spares, void *block)
{
	((struct spares *)block)->next = spares->next;
	spares->next = block;
}

static inline void free_spares(struct spares *spares)
{
	while (spares->next)
		free(take_spare(spares, 0));
}
