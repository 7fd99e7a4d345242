// SPDX-License-Identifier: MIT
/* I/O that is more than uniform reads at full speed: its offsets, its writes and its pace. */
#include "pace.h"
#include "reader.h"

static uint64_t next_block(struct reader *r)
{
	struct worker *w = r->worker;
	uint64_t block = r->positions[r->target];

	if (r->config->theta)
		return zipf_block(&w->zipf, &w->random);
	if (r->config->pattern == PATTERN_RANDOM)
		return random_below(&w->random, w->blocks);
	r->positions[r->target] = block + 1 < w->blocks ? block + 1 : 0;
	return block;
}

static enum direction next_direction(struct reader *r)
{
	const struct config *c = r->config;

	return writes(c) && random_below(&r->worker->random, 100) >= c->read_share ? WRITE : READ;
}

/* Submissions go to the targets in turn. The reads of one go together, so that they can merge. */
void issue_any(struct reader *r, const struct hitchhike_completion *done, size_t count,
	       uint64_t first_ns, double gap_ns)
{
	const struct config *c = r->config;
	struct hitchhike_request *requests[DIRECTIONS] = { r->requests, r->requests + r->step };
	size_t counts[DIRECTIONS] = { 0 };

	for (size_t i = 0; i < count; i++) {
		struct slot *slot = slot_of(&done[i]);
		enum direction direction = next_direction(r);

		slot->start = start_of(first_ns + (uint64_t)(i * gap_ns), direction);
		slot->target = r->target;
		aim(&requests[direction][counts[direction]++], slot, next_block(r) * c->bs);
		if (c->verify)
			poison_block(c, slot->buffer);
	}
	if (counts[READ])
		hitchhike_read(r->queue, r->target, requests[READ], counts[READ]);
	if (counts[WRITE])
		hitchhike_write(r->queue, r->target, requests[WRITE], counts[WRITE]);
	count_issued(r->worker, READ, counts[READ]);
	count_issued(r->worker, WRITE, counts[WRITE]);
	r->target = (r->target + 1) % c->target_count;
}

/* The threads' I/Os fall due in turn, at even intervals. One that finds no free slot is late. */
void offer_during(struct reader *r, enum phase phase, uint64_t quota)
{
	const struct config *c = r->config;
	struct hitchhike_completion *idle = r->completions;
	double gap_ns = (double)NS_PER_SECOND * c->threads / c->rate;
	uint64_t origin = now_ns() + r->worker->index * NS_PER_SECOND / c->rate, issued = 0;
	size_t idle_count = c->depth;

	for (size_t i = 0; i < idle_count; i++)
		idle[i].tag = (uintptr_t)&r->worker->slots[i];
	while (issued < quota && still_in(r->worker, phase)) {
		uint64_t due = origin + (uint64_t)(issued * gap_ns), count;

		idle_count += reap(r, idle + idle_count, !idle_count, c->depth - idle_count);
		if (r->now < due) {
			pace_rest(due - r->now, idle_count == c->depth);
			continue;
		}
		count = 1 + (r->now - due) / gap_ns;
		count = smaller(smaller(count, quota - issued), smaller(idle_count, r->step));
		idle_count -= count;
		issue_any(r, idle + idle_count, count, due, gap_ns);
		issued += count;
	}
}
