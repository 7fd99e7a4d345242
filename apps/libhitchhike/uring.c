// SPDX-License-Identifier: MIT
/* The io_uring and hitchhike-uring backends, fixed and polling ones included. */
#include <errno.h>

#include "ring.h"

/* What every SQE of one call has in common. */
static inline struct io_uring_sqe model(const struct hitchhike_queue *q,
					int opcode, int file)
{
	bool fixed = hh_has(q, HH_REGISTERS);

	return (struct io_uring_sqe){
		.opcode = opcode,
		.flags = fixed ? IOSQE_FIXED_FILE : 0,
		.fd = fixed ? file : q->fds[file],
	};
}

/* The ring has a place for every pending request, so this cannot fail. */
static inline struct io_uring_sqe *next_sqe(struct io_uring *ring,
					    const struct io_uring_sqe *common)
{
	struct io_uring_sqe *sqe = io_uring_get_sqe(ring);

	*sqe = *common;
	return sqe;
}

static inline void prepare(struct io_uring *ring,
			   const struct io_uring_sqe *common,
			   const struct hitchhike_request *r, uint64_t tag)
{
	struct io_uring_sqe *sqe = next_sqe(ring, common);

	/* To io_uring, -1 means the file position. It must fail, as in pread. */
	sqe->off = r->offset - (r->offset == UINT64_MAX);
	sqe->addr = (uintptr_t)r->buffer;
	sqe->len = r->length;
	sqe->user_data = tag;
}

static int write_opcode(const struct hitchhike_queue *q)
{
	return q->registered ? IORING_OP_WRITE_FIXED : IORING_OP_WRITE;
}

/*
 * Submit all that is staged and wait for min CQEs. There may be fewer: a signal
 * ends the wait, and a polling ring does not poll while it holds any.
 */
static int enter(struct io_uring *ring, unsigned int min)
{
	do {
		int ret = io_uring_submit_and_wait(
			ring, io_uring_cq_ready(ring) < min ? min : 0);

		if (ret < 0 && ret != -EINTR)
			return ret;
	} while (io_uring_sq_ready(ring));
	return 0;
}

static int uring_submit(struct hitchhike_queue *q)
{
	return io_uring_sq_ready(q->state) ? enter(q->state, 0) : 0;
}

static void uring_read(struct hitchhike_queue *q, int file,
		       const struct hitchhike_request *r, unsigned int count)
{
	struct io_uring_sqe common = model(
		q, q->registered ? IORING_OP_READ_FIXED : IORING_OP_READ, file);
	struct io_uring *ring = q->state;

	for (; count; count--, r++)
		prepare(ring, &common, r, r->tag);
}

static void uring_write(struct hitchhike_queue *q, int file,
			const struct hitchhike_request *r, unsigned int count)
{
	struct io_uring_sqe common = model(q, write_opcode(q), file);

	for (; count; count--, r++)
		prepare(q->state, &common, r, r->tag);
}

static int uring_reap(struct hitchhike_queue *q, struct hitchhike_completion *out,
		      unsigned int min, unsigned int max)
{
	struct io_uring *ring = q->state;
	unsigned int count = 0;

	do {
		int ret = enter(ring, min - count);
		unsigned int head, before = count;
		struct io_uring_cqe *cqe;

		if (ret)
			return count ? (int)count : ret;
		io_uring_for_each_cqe(ring, head, cqe) {
			if (count == max)
				break;
			out[count++] = (struct hitchhike_completion){
				.tag = cqe->user_data,
				.result = cqe->res,
			};
		}
		io_uring_cq_advance(ring, count - before);
	} while (count < min);
	return count;
}

const struct hh_operations hh_uring = {
	.open = hh_ring_open,
	.close = hh_ring_close,
	.set_file = hh_ring_set_file,
	.read = uring_read,
	.write = uring_write,
	.submit = uring_submit,
	.reap = uring_reap,
};

static int merging_open(struct hitchhike_queue *q, struct hitchhike_error *error)
{
	struct io_uring_sqe probe = model(q, IORING_OP_URING_CMD, 0);
	struct hitchhike_completion answer;
	int ret = hh_ring_open(q, error);

	if (ret)
		return ret;
	probe.cmd_op = HH_URING_PROBE;
	next_sqe(q->state, &probe);
	if (uring_reap(q, &answer, 1, 1) != 1 || !hh_probe_ok(answer.result)) {
		hh_ring_close(q);
		return hh_fail_stock_kernel(q, error);
	}
	q->fast_path = answer.result & HH_PROBE_FAST;
	return 0;
}

static void merging_read(struct hitchhike_queue *q, int file,
			 const struct hitchhike_request *r, unsigned int count)
{
	struct io_uring_sqe common = model(q, IORING_OP_URING_CMD, file);

	common.cmd_op = HH_URING_READ;
	common.uring_cmd_flags = q->registered ? IORING_URING_CMD_FIXED : 0;
	while (count) {
		struct hh_group *group = hh_group_of_reads(&q->groups, r, count);
		struct io_uring_sqe *sqe = next_sqe(q->state, &common);

		sqe->addr = (uintptr_t)group->segments;
		sqe->len = group->count;
		io_uring_sqe_set_data(sqe, group);
		r += group->count;
		count -= group->count;
	}
}

static void merging_write(struct hitchhike_queue *q, int file,
			  const struct hitchhike_request *r, unsigned int count)
{
	struct io_uring_sqe common = model(q, write_opcode(q), file);

	for (; count; count--, r++)
		prepare(q->state, &common, r,
			(uintptr_t)hh_group_of_one(&q->groups, r));
}

static int merging_reap(struct hitchhike_queue *q,
			struct hitchhike_completion *out, unsigned int min,
			unsigned int max)
{
	struct hh_groups *groups = &q->groups;
	struct io_uring *ring = q->state;

	do {
		int ret = enter(ring, hh_groups_missing(groups, min));
		unsigned int head, count = 0;
		struct io_uring_cqe *cqe;

		if (ret)
			return ret;
		io_uring_for_each_cqe(ring, head, cqe) {
			hh_group_finish(groups, io_uring_cqe_get_data(cqe), cqe->res);
			count++;
		}
		io_uring_cq_advance(ring, count);
	} while (groups->ready < min);
	return hh_groups_take(groups, out, max);
}

const struct hh_operations hh_uring_merging = {
	.open = merging_open,
	.close = hh_ring_close,
	.set_file = hh_ring_set_file,
	.read = merging_read,
	.write = merging_write,
	.submit = uring_submit,
	.reap = merging_reap,
};
