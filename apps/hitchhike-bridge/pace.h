/* SPDX-License-Identifier: MIT */
/* How many transfers wait for each other: as many as a target for their p99 allows. */
#pragma once

#include <stdint.h>

#define PACE_WINDOW 256
#define PACE_MOST 128
/* The p99 of a window is the least of these. */
#define PACE_SLOWEST 3

struct pace_sample {
	uint64_t batching_ns; /* while its batch filled, and while that was sent */
	uint64_t total_ns;    /* from its call until then */
};

struct pace {
	unsigned int batch;
	uint64_t target_ns;
	unsigned int fixed;
	unsigned int seen;
	struct pace_sample slowest[PACE_SLOWEST];
};

enum pace_verdict { PACE_GOES_ON, PACE_MET, PACE_MISSED };

/* Either may be zero. A fixed batch does not follow the target, but is judged by it. */
void pace_start(struct pace *pace, uint64_t target_ns, unsigned int fixed);

/* At the end of a window it sets the next batch, and says how that went. */
enum pace_verdict pace_note(struct pace *pace, struct pace_sample sample);
