// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <string.h>

#include "pool.h"

bool hh_pool_init(struct hh_pool *pool, void *memory, size_t size)
{
	size_t unaligned = -(uintptr_t)memory % HH_PAGE;

	pool->memory = (char *)memory + unaligned;
	pool->pages = (size - unaligned) / HH_PAGE;
	pool->loads = calloc(pool->pages, sizeof(*pool->loads));
	pool->taken = calloc(pool->pages, 1);
	return pool->loads && pool->taken;
}

void hh_pool_free(struct hh_pool *pool)
{
	free(pool->loads);
	free(pool->taken);
}

static char *find_run(const struct hh_pool *pool, size_t from, size_t pages)
{
	char *at = pool->taken + from, *end = pool->taken + pool->pages;

	while ((at = memchr(at, false, end - at)) && (size_t)(end - at) >= pages) {
		char *taken = memchr(at, true, pages);

		if (!taken)
			return at;
		at = taken;
	}
	return NULL;
}

/* Runs come back roughly in order, so the search starts where the last one ended. */
struct hh_load *hh_pool_take(struct hh_pool *pool, size_t pages)
{
	char *run = find_run(pool, pool->next, pages);
	struct hh_load *load;

	if (!run && !(run = find_run(pool, 0, pages)))
		return NULL;
	memset(run, true, pages);
	load = &pool->loads[run - pool->taken];
	*load = (struct hh_load){ .pages = pages };
	pool->next = run - pool->taken + pages;
	return load;
}

void hh_pool_settle(struct hh_pool *pool, struct hh_load *load)
{
	if (!load->item && !load->away && !load->loans)
		memset(pool->taken + (load - pool->loads), false, load->pages);
}
