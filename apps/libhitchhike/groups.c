// SPDX-License-Identifier: MIT
#include <errno.h>
#include <string.h>
#include <sys/mman.h>

#include "groups.h"

int hh_groups_init(struct hh_groups *groups, unsigned int depth,
		   unsigned int merge)
{
	size_t stride = sizeof(struct hh_group) +
			merge * (sizeof(struct hh_segment) + sizeof(uint64_t));
	void *memory;

	/*
	 * Every read may travel alone, so there is room for depth full groups.
	 * Freed ones are reused first: the rest is never touched.
	 */
	stride = (stride + 63) & ~(size_t)63;
	memory = mmap(NULL, stride * depth, PROT_READ | PROT_WRITE,
		      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (memory == MAP_FAILED)
		return -ENOMEM;
	*groups = (struct hh_groups){
		.merge = merge,
		.memory = memory,
		.unused = memory,
		.size = stride * depth,
		.stride = stride,
	};
	return 0;
}

void hh_groups_free(struct hh_groups *groups)
{
	if (groups->memory)
		munmap(groups->memory, groups->size);
	memset(groups, 0, sizeof(*groups));
}

static struct hh_group *allocate(struct hh_groups *groups, unsigned int count,
				 bool ordinary)
{
	struct hh_group *group = groups->free;

	if (group) {
		groups->free = group->next;
	} else {
		group = (struct hh_group *)groups->unused;
		groups->unused += groups->stride;
		group->tags = (uint64_t *)&group->segments[groups->merge];
	}
	group->next = NULL;
	group->count = count;
	group->taken = 0;
	group->ordinary = ordinary;
	return group;
}

struct hh_group *hh_group_of_reads(struct hh_groups *groups,
				   const struct hitchhike_request *requests,
				   unsigned int count)
{
	size_t n = count < groups->merge ? count : groups->merge;
	struct hh_group *group = allocate(groups, n, false);
	struct hh_segment *segments = group->segments;
	uint64_t *tags = group->tags;

	/* `reserved` is zero from mmap, or from hh_group_finish(). */
#pragma GCC unroll 4
	for (size_t i = 0; i < n; i++) {
		if (sizeof(void *) == sizeof(uint64_t)) {
			/* Laid out alike, so that one move takes both. */
			memcpy(&segments[i], &requests[i], 2 * sizeof(uint64_t));
		} else {
			segments[i].offset = requests[i].offset;
			segments[i].buffer = (uintptr_t)requests[i].buffer;
		}
		segments[i].length = requests[i].length;
		tags[i] = requests[i].tag;
	}
	return group;
}

void hh_group_name_files(struct hh_group *group, const int *files, const int *fds)
{
	group->named = true;
	for (unsigned int i = 0; i < group->count; i++)
		group->segments[i].reserved = fds ? fds[files[i]] : files[i];
}

struct hh_group *hh_group_of_one(struct hh_groups *groups,
				 const struct hitchhike_request *request)
{
	struct hh_group *group = allocate(groups, 1, true);

	group->tags[0] = request->tag;
	return group;
}

void hh_group_finish(struct hh_groups *groups, struct hh_group *group,
		     int answer)
{
	if (answer < 0 || group->ordinary)
		for (unsigned int i = 0; i < group->count; i++)
			group->segments[i].result = answer;
	if (group->chains) {
		for (unsigned int i = 0; answer != (int)group->count && i < group->count; i++)
			*(uint64_t *)(uintptr_t)group->tags[i] = group->segments[i].offset;
		group->chains = false;
	}
	if (group->named) {
		for (unsigned int i = 0; i < group->count; i++)
			group->segments[i].reserved = 0;
		group->named = false;
	}
	if (groups->first)
		groups->last->next = group;
	else
		groups->first = group;
	groups->last = group;
	groups->ready += group->count;
}

static inline void release_first(struct hh_groups *groups)
{
	struct hh_group *group = groups->first;

	groups->first = group->next;
	group->next = groups->free;
	groups->free = group;
}

/* Out of line, so that a lone read does not pay for setting its loops up. */
static __attribute__((noinline)) unsigned int take_many(struct hh_groups *groups,
							struct hitchhike_completion *out,
							unsigned int max)
{
	unsigned int total = max < groups->ready ? max : groups->ready;

	for (size_t wanted = total; wanted;) {
		struct hh_group *group = groups->first;
		const struct hh_segment *segments = group->segments + group->taken;
		const uint64_t *tags = group->tags + group->taken;
		size_t n = group->count - group->taken;

		if (n > wanted)
			n = wanted;
#pragma GCC unroll 4
		for (size_t i = 0; i < n; i++)
			out[i] = (struct hitchhike_completion){
				.tag = tags[i],
				.result = segments[i].result,
			};
		out += n;
		wanted -= n;
		group->taken += n;
		if (group->taken == group->count)
			release_first(groups);
	}
	groups->ready -= total;
	return total;
}

unsigned int hh_groups_take(struct hh_groups *groups,
			    struct hitchhike_completion *out, unsigned int max)
{
	const struct hh_group *group = groups->first;

	if (groups->ready != 1 || !max)
		return take_many(groups, out, max);
	*out = (struct hitchhike_completion){
		.tag = group->tags[group->taken],
		.result = group->segments[group->taken].result,
	};
	release_first(groups);
	groups->ready = 0;
	return 1;
}
