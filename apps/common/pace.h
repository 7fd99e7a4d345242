/* SPDX-License-Identifier: MIT */
/*
 * Waiting for the time at which an I/O is due. No engine can sleep until that time or a
 * completion, whichever is first, and to miss either would add to a latency. So the caller polls.
 */
#pragma once

#include <sched.h>

#include "util.h"

/* A sleeper may wake this late, from the timer's slack and the CPU's idle state. */
#define PACE_LATENESS_NS (NS_PER_MS / 2)
/* So that the caller notices the end of its run. */
#define PACE_LONGEST_SLEEP_NS (10 * NS_PER_MS)

/* Pass some of the time that is left. `idle` says that no I/O is in flight. */
static inline void pace_rest(uint64_t left_ns, bool idle)
{
	struct timespec rest = { 0 };

	if (!idle || left_ns <= PACE_LATENESS_NS) {
		sched_yield(); /* The engine's own threads may share this CPU. */
		return;
	}
	left_ns -= PACE_LATENESS_NS;
	rest.tv_nsec = left_ns < PACE_LONGEST_SLEEP_NS ? left_ns : PACE_LONGEST_SLEEP_NS;
	nanosleep(&rest, NULL);
}
