/* SPDX-License-Identifier: MIT */
/* Issuing and reaping through libhitchhike. Every instruction here counts against every engine. */
#pragma once

#include <string.h>

#include "random.h"
#include "worker.h"

struct reader {
	struct worker *worker;
	const struct config *config;
	struct hitchhike_queue *queue;
	unsigned int step; /* I/Os in a submission */
	struct hitchhike_request *requests;
	struct hitchhike_completion *completions;
	uint64_t now;	     /* as of the last reap */
	bool plain;	     /* uniform reads of one target, unverified */
	unsigned int target; /* of the next submission */
	uint64_t *positions; /* each target's next block, for sequential I/O */
};

static inline struct slot *slot_of(const struct hitchhike_completion *done)
{
	return (struct slot *)(uintptr_t)done->tag;
}

static inline void aim(struct hitchhike_request *request, struct slot *slot, uint64_t offset)
{
	slot->offset = offset;
	request->offset = offset;
	request->buffer = slot->buffer;
	request->tag = (uintptr_t)slot;
}

/* Use the slots of these completions again, for I/Os that start at first_ns and every gap_ns. */
void issue_any(struct reader *r, const struct hitchhike_completion *done, size_t count,
	       uint64_t first_ns, double gap_ns);

/* The same for I/Os that start now. */
static ALWAYS_INLINE void issue(struct reader *r, const struct hitchhike_completion *done,
				size_t count)
{
	struct hitchhike_request *requests = r->requests;
	uint64_t random = r->worker->random, blocks = r->worker->blocks, bs = r->config->bs;
	uint64_t start = start_of(r->now, READ);

	if (!r->plain) {
		issue_any(r, done, count, r->now, 0);
		return;
	}
#pragma GCC unroll 4
	for (size_t i = 0; i < count; i++) {
		struct slot *slot = slot_of(&done[i]);

		slot->start = start;
		aim(&requests[i], slot, random_below(&random, blocks) * bs);
	}
	r->worker->random = random;
	/* It takes them all: there are as many slots as the queue is deep. */
	hitchhike_read(r->queue, 0, requests, count);
	count_issued(r->worker, READ, count);
}

/* With `one_start`, the caller knows that what it reaps was issued together. */
static ALWAYS_INLINE size_t reap_as(struct reader *r, struct hitchhike_completion *done,
				    unsigned int min, unsigned int max, bool one_start)
{
	const struct config *c = r->config;
	int ret = hitchhike_reap(r->queue, done, min, max);
	const struct hitchhike_completion *end = done + ret, *first = done;
	int32_t bs = c->bs;
	uint64_t start;

	if (ret < 0)
		die(STATUS_FAILED, "See the kernel log.", "%s: %s failed: %s",
		    c->targets->path, hitchhike_backend(r->queue), strerror(-ret));
	r->now = now_ns();
	if (!ret)
		return 0;
	start = slot_of(first)->start;
#pragma GCC unroll 4
	for (const struct hitchhike_completion *one = done; one != end; one++) {
		if (one->result != bs)
			fail_io(c, slot_of(one), one->result);
		if (!one_start && __builtin_expect(slot_of(one)->start != start, false)) {
			count_done(r->worker, start, r->now, one - first);
			first = one;
			start = slot_of(first)->start;
		}
	}
	count_done(r->worker, start, r->now, end - first);
	if (c->verify)
		for (int i = 0; i < ret; i++)
			verify_slot(r->worker, slot_of(&done[i]));
	return ret;
}

static ALWAYS_INLINE size_t reap(struct reader *r, struct hitchhike_completion *done,
				 unsigned int min, unsigned int max)
{
	return reap_as(r, done, min, max, false);
}

/* As a loop's read_during, but issuing each I/O when it is due. */
void offer_during(struct reader *r, enum phase phase, uint64_t quota);
