/* SPDX-License-Identifier: MIT */
/* Completions over time, in steps of 10 ms that double whenever the run outgrows them. */
#pragma once

#include <stdint.h>

enum { TIMELINE_STEPS = 512 };

/* Starts as zeros, and then with timeline_start(). */
struct timeline {
	uint64_t origin_ns, step_ns;
	uint64_t current, current_end_ns; /* the latest step that was counted in */
	uint64_t counts[TIMELINE_STEPS];
};

void timeline_start(struct timeline *timeline, uint64_t origin_ns);

/* Make the step of this time the current one. */
void timeline_advance(struct timeline *timeline, uint64_t now_ns);

static inline void timeline_add(struct timeline *timeline, uint64_t now_ns, uint64_t count)
{
	if (now_ns >= timeline->current_end_ns)
		timeline_advance(timeline, now_ns);
	timeline->counts[timeline->current] += count;
}

/* The parts must share their origin. `total` may also be all zeros. */
void timeline_merge(struct timeline *total, const struct timeline *part);
