// SPDX-License-Identifier: MIT
/* The loop on libhitchhike. */
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "reader.h"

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
		.requests = allocate(DIRECTIONS * step * sizeof(*r->requests)),
		.completions = allocate(c->depth * sizeof(*r->completions)),
		.plain = c->pattern == PATTERN_RANDOM && !c->theta && !writes(c) &&
			 !c->verify && c->target_count == 1,
		.target = w->index % c->target_count,
		.positions = allocate(c->target_count * sizeof(*r->positions)),
	};
	for (size_t i = 0; i < DIRECTIONS * step; i++)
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

/* Take a submission's worth of I/Os a turn, and issue as many again. */
static ALWAYS_INLINE void turn_over(struct reader *r, enum phase phase, uint64_t quota,
				    bool one_start)
{
	struct hitchhike_completion *done = r->completions;
	const struct worker *w = r->worker;
	/* A Hitchhike request finishes as a whole, and the last may be short. */
	unsigned int step = r->step, least = w->setup.merge ? 1 : step;

	while (quota && still_in(w, phase)) {
		size_t count = smaller(reap_as(r, done, least, step, one_start), quota);

		issue(r, done, count);
		quota -= count;
	}
}

/* A turn takes exactly one submission if that is a lone I/O, or all are full Hitchhike requests. */
static bool takes_one_submission(const struct reader *r)
{
	const struct config *c = r->config;

	return c->depth == 1 || (r->worker->setup.merge && !writes(c) && c->depth % r->step == 0);
}

static void saturate_during(struct reader *r, enum phase phase, uint64_t quota)
{
	struct worker *w = r->worker;
	struct hitchhike_completion *done = r->completions;
	uint64_t fill = smaller(r->config->depth, quota);
	unsigned int step = r->step;

	r->now = now_ns();
	for (uint64_t first = 0; first < fill; first += step) {
		size_t count = smaller(step, fill - first);

		for (size_t i = 0; i < count; i++)
			done[i].tag = (uintptr_t)&w->slots[first + i];
		issue(r, done, count);
		/* A failure here comes again from the next reap. */
		hitchhike_submit(r->queue);
	}
	quota -= fill;
	if (!in_step(r->config, step))
		refill(r, phase, quota);
	else if (takes_one_submission(r))
		turn_over(r, phase, quota, true);
	else
		turn_over(r, phase, quota, false);
}

static void library_read_during(struct worker *w, enum phase phase, uint64_t quota)
{
	struct reader *r = w->state;

	if (r->config->rate)
		offer_during(r, phase, quota);
	else
		saturate_during(r, phase, quota);
	while (hitchhike_pending(r->queue))
		reap(r, r->completions, r->config->reap, r->config->depth);
}

const struct loop library_loop = {
	.open = library_open,
	.read_during = library_read_during,
	.close = library_close,
};
