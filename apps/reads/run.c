// SPDX-License-Identifier: MIT
/* The workers. Every instruction in their loop counts against every engine. */
#include <errno.h>
#include <hitchhike.h>
#include <inttypes.h>
#include <pthread.h>
#include <string.h>
#include <time.h>

#include "random.h"
#include "reads.h"

enum phase { RAMPING, MEASURING, STOPPING };

struct team {
	const struct config *config;
	int fd;
	struct outcome *outcome;
	struct worker *workers;
	pthread_barrier_t ready;
	enum phase phase; /* the main thread keeps time, so that no worker must */
};

/* One place in the queue. A request's tag is the address of its slot. */
struct slot {
	uint64_t offset;
	void *buffer;
};

struct worker {
	_Alignas(64) struct team *team;
	unsigned int index;
	pthread_t thread;
	struct hitchhike_queue *queue;
	unsigned int step;     /* reads in a submission */
	unsigned int min_reap;
	struct hitchhike_request *requests;
	struct hitchhike_completion *completions;
	struct slot *slots;
	void *scratch;
	uint64_t random, blocks;
	uint64_t issued; /* other threads read it */
	uint64_t verified;
};

static struct window_ios count_ios(void *context)
{
	const struct team *team = context;
	struct window_ios ios = { 0 };

	for (unsigned int i = 0; i < team->config->threads; i++)
		ios.reads += __atomic_load_n(&team->workers[i].issued,
					     __ATOMIC_RELAXED);
	return ios;
}

static void set_up(struct worker *w)
{
	const struct config *c = w->team->config;
	char *buffers = allocate(c->depth * c->bs);
	struct hitchhike_options options = {
		.backend = c->engine,
		.depth = c->depth,
		.merge = c->merge,
		.max_files = 1,
		.buffers = c->no_register ? NULL : buffers,
		.buffers_size = c->no_register ? 0 : c->depth * c->bs,
	};
	struct hitchhike_error error;
	unsigned int merge;

	if (hitchhike_open(&w->queue, w->team->fd, &options, &error))
		die(STATUS_REFUSED, error.remedy, "%s", error.cause);
	merge = hitchhike_merge(w->queue);
	w->step = merge ? merge : c->batch;
	/* A Hitchhike request finishes as a whole, and the last may be short. */
	w->min_reap = merge ? 1 : w->step;
	w->requests = allocate(w->step * sizeof(*w->requests));
	w->completions = allocate(w->step * sizeof(*w->completions));
	w->slots = allocate(c->depth * sizeof(*w->slots));
	w->scratch = allocate(c->bs);
	w->random = random_state(c->seed, w->index);
	w->blocks = c->size / c->bs;
	for (size_t i = 0; i < w->step; i++)
		w->requests[i].length = c->bs;
	for (size_t i = 0; i < c->depth; i++)
		w->slots[i].buffer = buffers + i * c->bs;
}

static inline struct slot *slot_of(const struct hitchhike_completion *done)
{
	return (struct slot *)(uintptr_t)done->tag;
}

/* Read again into the slots of the first count completions. */
static void issue(struct worker *w, size_t count)
{
	const struct config *c = w->team->config;
	const struct hitchhike_completion *done = w->completions;
	struct hitchhike_request *requests = w->requests;
	uint64_t random = w->random, blocks = w->blocks, bs = c->bs;

	if (c->verify)
		for (size_t i = 0; i < count; i++)
			poison_block(c, slot_of(&done[i])->buffer);
#pragma GCC unroll 4
	for (size_t i = 0; i < count; i++) {
		struct slot *slot = slot_of(&done[i]);

		slot->offset = random_below(&random, blocks) * bs;
		requests[i].offset = slot->offset;
		requests[i].buffer = slot->buffer;
		requests[i].tag = (uintptr_t)slot;
	}
	w->random = random;
	/* It takes them all: there are as many slots as the queue is deep. */
	hitchhike_read(w->queue, 0, requests, count);
	__atomic_store_n(&w->issued, w->issued + count, __ATOMIC_RELAXED);
}

static _Noreturn void fail_read(const struct config *c,
				const struct hitchhike_completion *done)
{
	uint64_t offset = slot_of(done)->offset;

	if (done->result >= 0)
		die(STATUS_FAILED, "Make sure that nothing shrinks the target.",
		    "%s: the read at offset %" PRIu64 " gave %d of %" PRIu64 " bytes",
		    c->path, offset, done->result, c->bs);
	die(STATUS_FAILED,
	    done->result == -EINVAL ?
		    "Make --bs a multiple of the drive's block size." :
		    "See the kernel log.",
	    "%s: the read at offset %" PRIu64 " failed: %s", c->path, offset,
	    strerror(-done->result));
}

static size_t reap(struct worker *w)
{
	const struct config *c = w->team->config;
	struct hitchhike_completion *done = w->completions;
	int ret = hitchhike_reap(w->queue, done, w->min_reap, w->step);
	size_t count = ret;
	int32_t bs = c->bs;

	if (ret < 0)
		die(STATUS_FAILED, "See the kernel log.", "%s: %s failed: %s",
		    c->path, hitchhike_backend(w->queue), strerror(-ret));
#pragma GCC unroll 4
	for (size_t i = 0; i < count; i++)
		if (done[i].result != bs)
			fail_read(c, &done[i]);
	if (c->verify) {
		for (size_t i = 0; i < count; i++)
			verify_block(c, w->team->fd, slot_of(&done[i])->buffer,
				     slot_of(&done[i])->offset, w->scratch);
		w->verified += count;
	}
	return count;
}

static uint64_t smaller(uint64_t a, uint64_t b)
{
	return a < b ? a : b;
}

/*
 * Keep the queue full until the phase ends or quota reads are issued, then let
 * it drain. So a window holds the whole cost of its reads and of no others.
 */
static void read_during(struct worker *w, enum phase phase, uint64_t quota)
{
	uint64_t fill = smaller(w->team->config->depth, quota);

	for (uint64_t first = 0; first < fill; first += w->step) {
		size_t count = smaller(w->step, fill - first);

		for (size_t i = 0; i < count; i++)
			w->completions[i].tag = (uintptr_t)&w->slots[first + i];
		issue(w, count);
		/* A failure here comes again from the next reap. */
		hitchhike_submit(w->queue);
	}
	quota -= fill;
	while (quota && __atomic_load_n(&w->team->phase, __ATOMIC_RELAXED) == phase) {
		size_t count = smaller(reap(w), quota);

		issue(w, count);
		quota -= count;
	}
	while (hitchhike_pending(w->queue))
		reap(w);
}

static uint64_t quota_of(const struct worker *w)
{
	const struct config *c = w->team->config;

	if (!c->ios)
		return UINT64_MAX;
	return c->ios / c->threads + (w->index < c->ios % c->threads);
}

static void *work(void *argument)
{
	struct worker *w = argument;
	struct team *team = w->team;
	struct outcome *outcome = team->outcome;

	set_up(w);
	pthread_barrier_wait(&team->ready);
	/* "auto" moves on when, say, locked memory runs out for later threads. */
	if (strcmp(hitchhike_backend(w->queue), hitchhike_backend(team->workers->queue)))
		die(STATUS_REFUSED, "Name one with --engine, to learn what it lacks.",
		    "the threads got different engines: %s and %s",
		    hitchhike_backend(team->workers->queue), hitchhike_backend(w->queue));
	if (team->config->ramp)
		read_during(w, RAMPING, UINT64_MAX);
	window_enter(&outcome->window, count_ios, team);
	pthread_barrier_wait(&team->ready);
	read_during(w, MEASURING, quota_of(w));
	window_leave(&outcome->window, count_ios, team);
	/* Closing a queue is work too, and must wait for the window to close. */
	pthread_barrier_wait(&team->ready);

	if (!w->index) {
		outcome->engine = hitchhike_backend(w->queue);
		outcome->merge = hitchhike_merge(w->queue);
		outcome->fast_path = hitchhike_fast_path(w->queue);
		outcome->registered = hitchhike_registered(w->queue);
	}
	hitchhike_close(w->queue);
	return NULL;
}

static void advance_after(struct team *team, double seconds, enum phase next)
{
	struct timespec rest = { .tv_sec = seconds };

	rest.tv_nsec = (seconds - rest.tv_sec) * 1e9;
	while (nanosleep(&rest, &rest) && errno == EINTR)
		;
	__atomic_store_n(&team->phase, next, __ATOMIC_RELAXED);
}

void run(const struct config *c, int fd, struct outcome *outcome)
{
	struct team team = {
		.config = c,
		.fd = fd,
		.outcome = outcome,
		.workers = allocate(c->threads * sizeof(struct worker)),
	};

	window_init(&outcome->window, c->threads);
	pthread_barrier_init(&team.ready, NULL, c->threads + 1);
	for (unsigned int i = 0; i < c->threads; i++) {
		struct worker *w = &team.workers[i];
		int ret;

		w->team = &team;
		w->index = i;
		ret = pthread_create(&w->thread, NULL, work, w);
		if (ret)
			die(STATUS_REFUSED, "Lower --threads.",
			    "cannot start thread %u: %s", i, strerror(ret));
	}

	pthread_barrier_wait(&team.ready);
	advance_after(&team, c->ramp, MEASURING);
	pthread_barrier_wait(&team.ready);
	if (!c->ios)
		advance_after(&team, c->runtime, STOPPING);
	pthread_barrier_wait(&team.ready);

	for (unsigned int i = 0; i < c->threads; i++) {
		pthread_join(team.workers[i].thread, NULL);
		outcome->verified += team.workers[i].verified;
	}
}
