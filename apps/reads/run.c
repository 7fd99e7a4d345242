// SPDX-License-Identifier: MIT
/* The workers' threads, their phases and their window. */
#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "random.h"
#include "worker.h"

static struct window_ios count_ios(void *context)
{
	const struct team *team = context;
	struct window_ios ios = { 0 };

	for (unsigned int i = 0; i < team->config->threads; i++) {
		ios.reads += __atomic_load_n(&team->workers[i].issued[READ], __ATOMIC_RELAXED);
		ios.writes += __atomic_load_n(&team->workers[i].issued[WRITE], __ATOMIC_RELAXED);
	}
	return ios;
}

void fail_io(const struct config *c, const struct slot *slot, int result)
{
	const char *path = c->targets[slot->target].path;
	const char *what = direction_of(slot->start) == READ ? "read" : "write";

	if (result >= 0)
		die(STATUS_FAILED, "Make sure that nothing shrinks the target.",
		    "%s: the %s at offset %" PRIu64 " gave %d of %" PRIu64 " bytes",
		    path, what, slot->offset, result, c->bs);
	die(STATUS_FAILED,
	    result == -EINVAL ? "Make --bs a multiple of the drive's block size." :
				"See the kernel log.",
	    "%s: the %s at offset %" PRIu64 " failed: %s", path, what, slot->offset,
	    strerror(-result));
}

void verify_slot(struct worker *w, const struct slot *slot)
{
	const struct config *c = w->team->config;

	verify_block(c, &c->targets[slot->target], slot->buffer, slot->offset, w->scratch);
	w->verified++;
}

static void equip(struct worker *w)
{
	const struct config *c = w->team->config;

	w->buffers = allocate(c->depth * c->bs);
	w->slots = allocate(c->depth * sizeof(*w->slots));
	w->scratch = allocate(c->bs);
	w->random = random_state(c->seed, w->index);
	w->blocks = c->size / c->bs;
	if (c->theta)
		zipf_start(&w->zipf, w->blocks, c->theta);
	for (size_t i = 0; i < c->depth; i++)
		w->slots[i].buffer = w->buffers + i * c->bs;
}

static void *work(void *argument)
{
	struct worker *w = argument;
	struct team *team = w->team;
	const struct config *c = team->config;
	struct outcome *outcome = team->outcome;
	const struct setup *first = &team->workers->setup;
	const struct loop *loop = strcmp(c->engine, DIRECT_ENGINE) ? &library_loop : &direct_loop;

	equip(w);
	loop->open(w);
	pthread_barrier_wait(&team->ready);
	/* "auto" moves on when, say, locked memory runs out for later threads. */
	if (strcmp(w->setup.engine, first->engine))
		die(STATUS_REFUSED, "Name one with --engine, to learn what it lacks.",
		    "the threads got different engines: %s and %s", first->engine,
		    w->setup.engine);
	if (c->ramp_ns) {
		timeline_start(&w->tally.timeline, now_ns());
		loop->read_during(w, RAMPING, UINT64_MAX);
		memset(&w->tally, 0, sizeof(w->tally));
	}
	window_enter(&outcome->window, count_ios, team);
	pthread_barrier_wait(&team->ready);
	timeline_start(&w->tally.timeline, outcome->window.start.clock_ns);
	loop->read_during(w, MEASURING, c->ios ? share_of(c->ios, w->index, c->threads) : UINT64_MAX);
	window_leave(&outcome->window, count_ios, team);
	/* Closing a queue is work too, and must wait for the window to close. */
	pthread_barrier_wait(&team->ready);
	loop->close(w);
	return NULL;
}

static void advance_after(struct team *team, uint64_t ns, enum phase next)
{
	struct timespec rest = { .tv_sec = ns / NS_PER_SECOND, .tv_nsec = ns % NS_PER_SECOND };

	while (nanosleep(&rest, &rest) && errno == EINTR)
		;
	__atomic_store_n(&team->phase, next, __ATOMIC_RELAXED);
}

void run(const struct config *c, struct outcome *outcome)
{
	struct team team = {
		.config = c,
		.outcome = outcome,
		.workers = allocate(c->threads * sizeof(struct worker)),
	};

	window_init(&outcome->window, c->threads);
	if (c->window) {
		outcome->window.on_open = hitchhike_window_open;
		outcome->window.on_close = hitchhike_window_close;
	}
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
	advance_after(&team, c->ramp_ns, MEASURING);
	pthread_barrier_wait(&team.ready);
	if (!c->ios)
		advance_after(&team, c->runtime_ns, STOPPING);
	pthread_barrier_wait(&team.ready);

	for (unsigned int i = 0; i < c->threads; i++) {
		const struct worker *w = &team.workers[i];

		pthread_join(w->thread, NULL);
		outcome->verified += w->verified;
		for (enum direction direction = READ; direction < DIRECTIONS; direction++)
			histogram_merge(&outcome->tally.latency[direction], &w->tally.latency[direction]);
		timeline_merge(&outcome->tally.timeline, &w->tally.timeline);
	}
	outcome->setup = team.workers->setup;
}
