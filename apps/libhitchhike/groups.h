/* SPDX-License-Identifier: MIT */
/*
 * A group is one request to the kernel: the segment array of a Hitchhike read,
 * or one ordinary write. Finished groups are handed back a segment at a time.
 */
#ifndef HITCHHIKE_GROUPS_H
#define HITCHHIKE_GROUPS_H

#include "abi.h"
#include "hitchhike.h"

struct hh_group {
	struct hh_group *next;
	unsigned int count;
	unsigned int taken;
	bool ordinary; /* the kernel's answer is the one segment's result */
	bool named;    /* its segments name their files */
	bool chains;   /* its tags say where to put the offsets that come back */
	uint64_t *tags;
	_Alignas(32) struct hh_segment segments[];
};

struct hh_groups {
	unsigned int merge;
	unsigned int ready; /* segments finished and not yet taken */
	struct hh_group *first, *last; /* finished, oldest first */
	struct hh_group *free;
	char *memory, *unused;
	size_t size, stride;
};

int hh_groups_init(struct hh_groups *groups, unsigned int depth,
		   unsigned int merge);
/* Does nothing to a zeroed or already freed struct. */
void hh_groups_free(struct hh_groups *groups);

/* A group of the first count requests, or of the first merge if fewer. */
struct hh_group *hh_group_of_reads(struct hh_groups *groups,
				   const struct hitchhike_request *requests,
				   unsigned int count);
/* Have its segments name these files: by their fds, or with NULL by their numbers. */
void hh_group_name_files(struct hh_group *group, const int *files, const int *fds);
struct hh_group *hh_group_of_one(struct hh_groups *groups,
				 const struct hitchhike_request *request);

/* Record the kernel's answer to a group. */
void hh_group_finish(struct hh_groups *groups, struct hh_group *group,
		     int answer);

unsigned int hh_groups_take(struct hh_groups *groups,
			    struct hitchhike_completion *out, unsigned int max);

/* The fewest groups that must still finish before min segments are ready. */
static inline unsigned int hh_groups_missing(const struct hh_groups *groups,
					     unsigned int min)
{
	if (min <= groups->ready)
		return 0;
	return (min - groups->ready + groups->merge - 1) / groups->merge;
}

#endif
