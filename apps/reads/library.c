// SPDX-License-Identifier: MIT
/* The loop on libhitchhike. Every instruction in it counts against every engine. */
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "random.h"
#include "worker.h"

struct reader {
	struct worker *worker;
	const struct config *config;
	struct hitchhike_queue *queue;
	unsigned int step; /* reads in a submission */
	struct hitchhike_request *requests;
	struct hitchhike_completion *completions;
	bool plain;	     /* random reads of one target, unverified */
	unsigned int target; /* of the next submission */
	uint64_t *positions; /* each target's next block, for sequential reads */
};

/* glibc serves a descriptor one request at a time, so each thread needs its own. */
static int descriptor(const struct config *c, const struct target *target)
{
	int fd = strcmp(c->engine, "posix-aio") ? target->fd : dup(target->fd);

	if (fd < 0)
		die(STATUS_REFUSED, "Lower --threads, or raise 'ulimit -n'.",
		    "cannot open %s for each thread: %s", target->path, strerror(errno));
	return fd;
}

static struct hitchhike_queue *open_queue(const struct worker *w, const struct config *c)
{
	struct hitchhike_options options = {
		.backend = c->engine,
		.depth = c->depth,
		.merge = c->merge,
		.max_files = c->target_count,
		.buffers = c->no_register ? NULL : w->buffers,
		.buffers_size = c->no_register ? 0 : c->depth * c->bs,
		.ring = c->ring,
		.max_workers = c->max_workers,
	};
	struct hitchhike_queue *queue;
	struct hitchhike_error error;

	if (hitchhike_open(&queue, descriptor(c, c->targets), &options, &error))
		die(STATUS_REFUSED, error.remedy, "%s", error.cause);
	for (unsigned int i = 1; i < c->target_count; i++) {
		int ret = hitchhike_add_file(queue, descriptor(c, &c->targets[i]));

		if (ret < 0)
			die(STATUS_REFUSED, "'reads --probe PATH' tells why.", "%s cannot read %s: %s",
			    hitchhike_backend(queue), c->targets[i].path, strerror(-ret));
	}
	return queue;
}

static void library_open(struct worker *w)
{
	const struct config *c = w->team->config;
	struct hitchhike_queue *queue = open_queue(w, c);
	struct reader *r = allocate(sizeof(*r));
	unsigned int merge = hitchhike_merge(queue), step = merge ? merge : c->batch;

	*r = (struct reader){
		.worker = w,
		.config = c,
		.queue = queue,
		.step = step,
		.requests = allocate(step * sizeof(*r->requests)),
		.completions = allocate(c->depth * sizeof(*r->completions)),
		.plain = c->pattern == PATTERN_RANDOM && !c->verify && c->target_count == 1,
		.target = w->index % c->target_count,
		.positions = allocate(c->target_count * sizeof(*r->positions)),
	};
	for (size_t i = 0; i < step; i++)
		r->requests[i].length = c->bs;
	for (size_t i = 0; i < c->target_count; i++)
		r->positions[i] = w->blocks / c->threads * w->index;
	w->state = r;
	w->setup = (struct setup){
		.engine = hitchhike_backend(queue),
		.merge = merge,
		.fast_path = hitchhike_fast_path(queue),
		.registered = hitchhike_registered(queue),
	};
	if (hitchhike_ring(queue))
		snprintf(w->setup.ring, sizeof(w->setup.ring), "%s", hitchhike_ring(queue));
}

static void library_close(struct worker *w)
{
	const struct reader *r = w->state;

	hitchhike_close(r->queue);
}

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

static inline void aim_at_random(struct reader *r, const struct hitchhike_completion *done,
				 size_t count)
{
	struct hitchhike_request *requests = r->requests;
	uint64_t random = r->worker->random, blocks = r->worker->blocks, bs = r->config->bs;

#pragma GCC unroll 4
	for (size_t i = 0; i < count; i++)
		aim(&requests[i], slot_of(&done[i]), random_below(&random, blocks) * bs);
	r->worker->random = random;
}

static void aim_in_order(struct reader *r, const struct hitchhike_completion *done,
			 size_t count)
{
	struct hitchhike_request *requests = r->requests;
	uint64_t block = r->positions[r->target], blocks = r->worker->blocks, bs = r->config->bs;

	for (size_t i = 0; i < count; i++) {
		aim(&requests[i], slot_of(&done[i]), block * bs);
		if (++block == blocks)
			block = 0;
	}
	r->positions[r->target] = block;
}

/* Submissions go to the targets in turn. Returns the one for these reads. */
static unsigned int aim_any(struct reader *r, const struct hitchhike_completion *done,
			    size_t count)
{
	const struct config *c = r->config;
	unsigned int target = r->target;

	if (c->pattern == PATTERN_SEQUENTIAL)
		aim_in_order(r, done, count);
	else
		aim_at_random(r, done, count);
	if (c->verify)
		for (size_t i = 0; i < count; i++)
			poison_block(c, slot_of(&done[i])->buffer);
	if (c->target_count > 1) {
		for (size_t i = 0; i < count; i++)
			slot_of(&done[i])->target = target;
		r->target = (target + 1) % c->target_count;
	}
	return target;
}

/* Read again into the slots of these completions. */
static ALWAYS_INLINE void issue(struct reader *r, const struct hitchhike_completion *done,
				size_t count)
{
	unsigned int target = 0;

	if (r->plain)
		aim_at_random(r, done, count);
	else
		target = aim_any(r, done, count);
	/* It takes them all: there are as many slots as the queue is deep. */
	hitchhike_read(r->queue, target, r->requests, count);
	count_issued(r->worker, count);
}

static ALWAYS_INLINE size_t reap(struct reader *r, struct hitchhike_completion *done,
				 unsigned int min, unsigned int max)
{
	const struct config *c = r->config;
	int ret = hitchhike_reap(r->queue, done, min, max);
	size_t count = ret;
	int32_t bs = c->bs;

	if (ret < 0)
		die(STATUS_FAILED, "See the kernel log.", "%s: %s failed: %s",
		    c->targets->path, hitchhike_backend(r->queue), strerror(-ret));
#pragma GCC unroll 4
	for (size_t i = 0; i < count; i++)
		if (done[i].result != bs)
			fail_read(c, slot_of(&done[i]), done[i].result);
	if (c->verify)
		for (size_t i = 0; i < count; i++)
			verify_slot(r->worker, slot_of(&done[i]));
	return count;
}

/* Take all that is ready, and leave no slot idle: a submission may be short. */
static void refill(struct reader *r, enum phase phase, uint64_t quota)
{
	struct hitchhike_completion *done = r->completions;

	while (quota && still_in(r->worker, phase)) {
		size_t ready = smaller(reap(r, done, r->config->reap, r->config->depth), quota);

		for (size_t first = 0; first < ready; first += r->step) {
			/* The last submission shares its system call with the wait. */
			if (first)
				hitchhike_submit(r->queue);
			issue(r, done + first, smaller(r->step, ready - first));
		}
		quota -= ready;
	}
}

static void library_read_during(struct worker *w, enum phase phase, uint64_t quota)
{
	struct reader *r = w->state;
	struct hitchhike_completion *done = r->completions;
	uint64_t fill = smaller(r->config->depth, quota);
	/* A Hitchhike request finishes as a whole, and the last may be short. */
	unsigned int step = r->step, least = w->setup.merge ? 1 : step;

	for (uint64_t first = 0; first < fill; first += step) {
		size_t count = smaller(step, fill - first);

		for (size_t i = 0; i < count; i++)
			done[i].tag = (uintptr_t)&w->slots[first + i];
		issue(r, done, count);
		/* A failure here comes again from the next reap. */
		hitchhike_submit(r->queue);
	}
	quota -= fill;
	if (!in_step(r->config, step)) {
		refill(r, phase, quota);
	} else {
		while (quota && still_in(w, phase)) {
			size_t count = smaller(reap(r, done, least, step), quota);

			issue(r, done, count);
			quota -= count;
		}
	}
	while (hitchhike_pending(r->queue))
		reap(r, done, least, step);
}

const struct loop library_loop = {
	.open = library_open,
	.read_during = library_read_during,
	.close = library_close,
};
