// SPDX-License-Identifier: MIT
#include <string.h>

#include "pace.h"

#define FIRST_BATCH 2
#define STEP 4

void pace_start(struct pace *pace, uint64_t target_ns, unsigned int fixed)
{
	*pace = (struct pace){ .batch = target_ns ? FIRST_BATCH : PACE_MOST, .target_ns = target_ns };
	if (fixed)
		pace->batch = pace->fixed = fixed;
}

static void rank(struct pace_sample *slowest, struct pace_sample sample)
{
	int at = PACE_SLOWEST;

	for (; at && sample.total_ns > slowest[at - 1].total_ns; at--)
		if (at < PACE_SLOWEST)
			slowest[at] = slowest[at - 1];
	if (at < PACE_SLOWEST)
		slowest[at] = sample;
}

static uint64_t at_most(uint64_t value, uint64_t most)
{
	return value < most ? value : most;
}

/*
 * To grow until a window is missed would miss every second or third. So a batch grows only
 * as far as the p99 is expected to stay an eighth under the target.
 */
static unsigned int next_batch(const struct pace *pace, struct pace_sample p99)
{
	uint64_t aim = pace->target_ns - pace->target_ns / 8, batch = pace->batch, more;

	/* If most of the time went on the drive, smaller batches would only cost more. */
	if (p99.total_ns > pace->target_ns)
		return 2 * p99.batching_ns > p99.total_ns ? (batch + 1) / 2 : batch;
	if (p99.total_ns > aim)
		return batch;
	more = batch * (aim - p99.total_ns) / (p99.batching_ns + 1);
	return at_most(batch + at_most(more, at_most(batch, STEP)), PACE_MOST);
}

enum pace_verdict pace_note(struct pace *pace, struct pace_sample sample)
{
	struct pace_sample p99;

	rank(pace->slowest, sample);
	if (++pace->seen < PACE_WINDOW)
		return PACE_GOES_ON;

	p99 = pace->slowest[PACE_SLOWEST - 1];
	if (!pace->fixed)
		pace->batch = next_batch(pace, p99);
	pace->seen = 0;
	memset(pace->slowest, 0, sizeof(pace->slowest));
	return p99.total_ns > pace->target_ns ? PACE_MISSED : PACE_MET;
}
