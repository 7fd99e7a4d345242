/* SPDX-License-Identifier: MIT */
/* What the threads and their loops share. */
#pragma once

#include <pthread.h>

#include "reads.h"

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
	uint64_t issued; /* other threads read it */
	uint64_t verified;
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

_Noreturn void fail_read(const struct config *config, const struct slot *slot, int result);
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

static inline void count_issued(struct worker *w, uint64_t count)
{
	__atomic_store_n(&w->issued, w->issued + count, __ATOMIC_RELAXED);
}
