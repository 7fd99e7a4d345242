// SPDX-License-Identifier: MIT
/*
 * The engine "liburing": the loop of io_uring-fixed with no library between it
 * and liburing. It makes the same ring and the same system calls, so the
 * difference between the two is what libhitchhike costs.
 */
#include <errno.h>
#include <liburing.h>
#include <string.h>

#include "random.h"
#include "worker.h"

#define SETUP                                                   \
	(IORING_SETUP_SUBMIT_ALL | IORING_SETUP_TASKRUN_FLAG |  \
	 IORING_SETUP_SINGLE_ISSUER | IORING_SETUP_DEFER_TASKRUN)

static void direct_open(struct worker *w)
{
	const struct config *c = w->team->config;
	struct iovec buffers = { w->buffers, c->depth * c->bs };
	struct io_uring *ring = allocate(sizeof(*ring));
	int ret;

	if (c->ring || c->max_workers || c->no_register || c->pattern != PATTERN_RANDOM ||
	    c->target_count > 1 || c->theta || c->rate || writes(c))
		die(STATUS_REFUSED, "Choose 'io_uring' for anything else.",
		    DIRECT_ENGINE " has one ring and one loop: uniform reads of one target, at full speed");
	ret = io_uring_queue_init(c->depth, ring, SETUP);
	if (!ret) {
		io_uring_register_ring_fd(ring);
		ret = io_uring_register_files(ring, &c->targets->fd, 1);
	}
	if (!ret)
		ret = io_uring_register_buffers(ring, &buffers, 1);
	if (ret)
		die(STATUS_REFUSED, "It needs Linux 6.1, and all that 'io_uring-fixed' does.",
		    DIRECT_ENGINE ": cannot set up a ring: %s", strerror(-ret));
	w->state = ring;
	w->setup = (struct setup){ .engine = DIRECT_ENGINE, .registered = true };
}

static void direct_close(struct worker *w)
{
	io_uring_unregister_buffers(w->state);
	io_uring_unregister_files(w->state);
	io_uring_queue_exit(w->state);
}

static inline void issue(struct io_uring *ring, struct slot *slot, uint64_t offset,
			 unsigned int bs, uint64_t now)
{
	struct io_uring_sqe *sqe = io_uring_get_sqe(ring);

	slot->offset = offset;
	slot->start = start_of(now, READ);
	io_uring_prep_read_fixed(sqe, 0, slot->buffer, bs, offset, 0);
	io_uring_sqe_set_flags(sqe, IOSQE_FIXED_FILE);
	io_uring_sqe_set_data(sqe, slot);
}

static void submit_and_wait(const struct config *c, struct io_uring *ring, unsigned int count)
{
	do {
		int ret = io_uring_submit_and_wait(ring, io_uring_cq_ready(ring) < count ? count : 0);

		if (ret < 0 && ret != -EINTR)
			die(STATUS_FAILED, "See the kernel log.", "%s: " DIRECT_ENGINE " failed: %s",
			    c->targets->path, strerror(-ret));
	} while (io_uring_cq_ready(ring) < count);
}

/* Take count completions, and read again into the slots of the first `again`. */
static ALWAYS_INLINE void turn_over(struct worker *w, unsigned int count, unsigned int again,
				    bool verify)
{
	const struct config *c = w->team->config;
	uint64_t random = w->random, blocks = w->blocks, bs = c->bs;
	struct io_uring *ring = w->state;
	uint64_t now = now_ns(), start = 0;
	unsigned int head, seen = 0, first = 0;
	struct io_uring_cqe *cqe;

	io_uring_for_each_cqe(ring, head, cqe) {
		struct slot *slot = io_uring_cqe_get_data(cqe);

		if (cqe->res != (int32_t)bs)
			fail_io(c, slot, cqe->res);
		if (slot->start != start) {
			if (seen)
				count_done(w, start, now, seen - first);
			start = slot->start;
			first = seen;
		}
		if (verify) {
			verify_slot(w, slot);
			poison_block(c, slot->buffer);
		}
		if (seen < again)
			issue(ring, slot, random_below(&random, blocks) * bs, bs, now);
		if (++seen == count)
			break;
	}
	count_done(w, start, now, count - first);
	io_uring_cq_advance(ring, count);
	w->random = random;
}

static ALWAYS_INLINE void read_during(struct worker *w, enum phase phase, uint64_t quota,
				      bool whole)
{
	const struct config *c = w->team->config;
	unsigned int in_flight = smaller(c->depth, quota), ready = 0;
	struct io_uring *ring = w->state;
	uint64_t now = now_ns();

	for (unsigned int i = 0; i < in_flight; i++) {
		issue(ring, &w->slots[i], random_below(&w->random, w->blocks) * c->bs, c->bs, now);
		if ((i + 1) % c->batch == 0)
			submit_and_wait(c, ring, 0);
	}
	count_issued(w, READ, in_flight);
	quota -= in_flight;
	while (in_flight) {
		unsigned int count = smaller(c->batch, in_flight), again;

		if (whole) {
			submit_and_wait(c, ring, count);
		} else {
			submit_and_wait(c, ring, ready ? 0 : smaller(c->reap, in_flight));
			if (!ready)
				ready = io_uring_cq_ready(ring);
			count = smaller(count, ready);
			ready -= count;
		}
		again = still_in(w, phase) ? smaller(count, quota) : 0;
		/* Two copies, so that the one which is measured has no trace of the other. */
		if (c->verify)
			turn_over(w, count, again, true);
		else
			turn_over(w, count, again, false);
		count_issued(w, READ, again);
		quota -= again;
		in_flight -= count - again;
	}
}

static void direct_read_during(struct worker *w, enum phase phase, uint64_t quota)
{
	const struct config *c = w->team->config;

	if (in_step(c, c->batch))
		read_during(w, phase, quota, true);
	else
		read_during(w, phase, quota, false);
}

const struct loop direct_loop = {
	.open = direct_open,
	.read_during = direct_read_during,
	.close = direct_close,
};
