// SPDX-License-Identifier: MIT
#include "timeline.h"
#include "util.h"

#define FIRST_STEP_NS (10 * NS_PER_MS)

void timeline_start(struct timeline *timeline, uint64_t origin_ns)
{
	timeline->origin_ns = origin_ns;
	timeline->step_ns = FIRST_STEP_NS;
	timeline->current_end_ns = origin_ns + FIRST_STEP_NS;
}

static void widen(struct timeline *timeline)
{
	uint64_t *counts = timeline->counts;

	for (unsigned int i = 0; i < TIMELINE_STEPS; i++)
		counts[i] = i < TIMELINE_STEPS / 2 ? counts[2 * i] + counts[2 * i + 1] : 0;
	timeline->step_ns *= 2;
	timeline->current /= 2;
}

void timeline_advance(struct timeline *timeline, uint64_t now_ns)
{
	uint64_t elapsed = now_ns - timeline->origin_ns;

	while (elapsed / timeline->step_ns >= TIMELINE_STEPS)
		widen(timeline);
	timeline->current = elapsed / timeline->step_ns;
	timeline->current_end_ns = timeline->origin_ns + (timeline->current + 1) * timeline->step_ns;
}

void timeline_merge(struct timeline *total, const struct timeline *part)
{
	uint64_t together;

	if (!part->step_ns)
		return;
	if (!total->step_ns)
		timeline_start(total, part->origin_ns);
	while (total->step_ns < part->step_ns)
		widen(total);
	together = total->step_ns / part->step_ns;
	for (uint64_t i = 0; i <= part->current; i++)
		total->counts[i / together] += part->counts[i];
	if (total->current < part->current / together)
		total->current = part->current / together;
}
