/* SPDX-License-Identifier: MIT */
/* What the threads and their loops share. */
#pragma once

#include <pthread.h>

#include "reads.h"
#include "zipf.h"

#define ALWAYS_INLINE inline __attribute__((always_inline))

enum phase { RAMPING, MEASURING, STOPPING };

struct team {
	const struct config *config;
	struct outcome *outcome;
	struct worker *workers;
	pthread_barrier_t ready;
	enum phase phase; /* the main thread keeps time, so that no worker must */
};

/* One place in the queue. A request's tag is the address of its slot. */
struct slot {
	uint64_t offset;
	void *buffer;
	uint64_t start; /* from start_of() */
	unsigned int target;
};

struct worker {
	_Alignas(64) struct team *team;
	unsigned int index;
	pthread_t thread;
	void *state; /* its loop's */
	struct setup setup;
	struct slot *slots;
	char *buffers;
	void *scratch;
	uint64_t random, blocks;
	struct zipf zipf;
	uint64_t issued[DIRECTIONS]; /* other threads read it */
	uint64_t verified;
	struct tally tally;
};

struct loop {
	/* Fills in the worker's state and setup. */
	void (*open)(struct worker *w);
	/*
	 * Keep the queue full until the phase ends or quota reads are issued, then
	 * let it drain. So a window holds the whole cost of its reads and of no others.
	 */
	void (*read_during)(struct worker *w, enum phase phase, uint64_t quota);
	void (*close)(struct worker *w);
};

extern const struct loop library_loop, direct_loop;

_Noreturn void fail_io(const struct config *config, const struct slot *slot, int result);
void verify_slot(struct worker *w, const struct slot *slot);

static inline uint64_t smaller(uint64_t a, uint64_t b)
{
	return a < b ? a : b;
}

/* Whether each turn of a loop takes exactly one submission of `step` reads, which is cheapest. */
static inline bool in_step(const struct config *c, uint64_t step)
{
	return c->reap == step && (step > 1 || c->depth == 1);
}

static inline bool still_in(const struct worker *w, enum phase phase)
{
	return __atomic_load_n(&w->team->phase, __ATOMIC_RELAXED) == phase;
}

static inline void count_issued(struct worker *w, enum direction direction, uint64_t count)
{
	__atomic_store_n(&w->issued[direction], w->issued[direction] + count, __ATOMIC_RELAXED);
}

/*
 * When an I/O's latency began, with its direction in place of the last bit. I/Os that start and
 * end together have one latency, and one comparison for each finds how many they are.
 */
static inline uint64_t start_of(uint64_t ns, enum direction direction)
{
	return (ns & ~UINT64_C(1)) | direction;
}

static inline enum direction direction_of(uint64_t start)
{
	return start & 1;
}

/* Count I/Os that had one start. */
static inline void count_done(struct worker *w, uint64_t start, uint64_t now, uint64_t count)
{
	histogram_add_many(&w->tally.latency[direction_of(start)], (now | 1) - (start | 1), count);
	timeline_add(&w->tally.timeline, now, count);
}
