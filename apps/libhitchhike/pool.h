/* SPDX-License-Identifier: MIT */
/* The memory of transfers: runs of pages within a queue's buffers. */
#ifndef HITCHHIKE_POOL_H
#define HITCHHIKE_POOL_H

#include "backend.h"

#define HH_PAGE 4096
#define HH_LEAST_POOL (16 * HH_PAGE)

/* A run: one page for a header, and then the blocks with the next bytes of a transfer. */
struct hh_load {
	_Alignas(8) struct hh_item *item; /* NULL once it is dropped */
	uint32_t pages;
	uint32_t skew;	   /* where in the blocks those bytes begin */
	uint32_t from, to; /* which bytes of the transfer they are */
	int32_t error;
	uint16_t away;	/* requests that the backend has */
	uint16_t loans; /* sends from which the kernel may yet read */
	bool bulk;
	int socket;	 /* of the loans */
	uint64_t cookie; /* likewise */
};

struct hh_pool {
	char *memory;
	struct hh_load *loads; /* by their first pages */
	char *taken;	       /* for each page */
	size_t pages, next;
};

bool hh_pool_init(struct hh_pool *pool, void *memory, size_t size);
void hh_pool_free(struct hh_pool *pool);

/* NULL if no run is that long. Only `pages` is set. */
struct hh_load *hh_pool_take(struct hh_pool *pool, size_t pages);
/* Give its pages back, unless something still uses them. */
void hh_pool_settle(struct hh_pool *pool, struct hh_load *load);

static inline char *hh_blocks_of(const struct hh_pool *pool, const struct hh_load *load)
{
	return pool->memory + (load - pool->loads + 1) * HH_PAGE;
}

#endif
