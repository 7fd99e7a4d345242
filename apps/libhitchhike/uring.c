// SPDX-License-Identifier: MIT
/* The io_uring and hitchhike-uring backends, fixed and polling ones included. */
#include "ring.h"

static inline int file_of(const struct hitchhike_queue *q, int file)
{
	return hh_ring_file(q, file, q->fds[file]);
}

static inline void prepare(const struct hitchhike_queue *q, unsigned int index, int opcode,
			   int file, const struct hitchhike_request *r, uint64_t tag)
{
	struct io_uring_sqe *sqe = hh_ring_sqe(q, index, opcode, file, false);

	/* To io_uring, -1 means the file position. It must fail, as in pread. */
	sqe->off = r->offset - (r->offset == UINT64_MAX);
	sqe->addr = (uintptr_t)r->buffer;
	sqe->len = r->length;
	sqe->rw_flags = 0;
	sqe->user_data = tag;
}

static inline struct io_uring_sqe *prepare_command(const struct hitchhike_queue *q,
						   uint32_t command, int file, uint32_t flags,
						   struct hh_group *group)
{
	struct io_uring_sqe *sqe =
		hh_ring_sqe(q, hh_ring_take(q, 1), IORING_OP_URING_CMD, file, false);

	sqe->off = 0; /* cmd_op is half of it */
	sqe->cmd_op = command;
	sqe->addr = group ? (uintptr_t)group->segments : 0;
	sqe->len = group ? group->count : 0;
	sqe->uring_cmd_flags = flags;
	io_uring_sqe_set_data(sqe, group);
	return sqe;
}

static int write_opcode(const struct hitchhike_queue *q)
{
	return q->registered ? IORING_OP_WRITE_FIXED : IORING_OP_WRITE;
}

static int uring_open(struct hitchhike_queue *q, struct hitchhike_error *error)
{
	return hh_ring_open(q, sizeof(struct io_uring), error);
}

static void uring_read(struct hitchhike_queue *q, int file,
		       const struct hitchhike_request *r, unsigned int count)
{
	int opcode = q->registered ? IORING_OP_READ_FIXED : IORING_OP_READ;

	file = file_of(q, file);
	for (unsigned int index = hh_ring_take(q, count); count; count--, r++)
		prepare(q, index++, opcode, file, r, r->tag);
}

static void uring_write(struct hitchhike_queue *q, int file,
			const struct hitchhike_request *r, unsigned int count)
{
	for (file = file_of(q, file); count; count--, r++)
		prepare(q, hh_ring_take(q, 1), write_opcode(q), file, r, r->tag);
}

static void link_sends(struct hitchhike_queue *q, const int *files,
		       const struct hitchhike_request *reads, unsigned int count, bool several,
		       const struct hh_sends *sends)
{
	struct io_uring_sq *sq = &((struct io_uring *)q->state)->sq;
	unsigned int first = sq->sqe_tail;

	hh_read_files(q, q->backend->ops, files, reads, count, several);
	for (unsigned int i = 0; i < sends->count; i++) {
		const struct hitchhike_request *r = &sends->requests[i];
		uint64_t tag = hh_has(q, HH_MERGES) ? (uintptr_t)hh_group_of_one(&q->groups, r) : r->tag;
		unsigned int index = hh_ring_take(q, 1);

		prepare(q, index, IORING_OP_SEND, sends->sockets[i], r, tag);
		sq->sqes[index & sq->ring_mask].flags = 0;
		sq->sqes[index & sq->ring_mask].msg_flags = HH_SEND_FLAGS;
	}
	/* Never a hard link, which would send a stale buffer. */
	for (unsigned int index = first; index + 1 != sq->sqe_tail; index++)
		sq->sqes[index & sq->ring_mask].flags |= IOSQE_IO_LINK;
}

static inline unsigned int harvest(struct io_uring *ring, struct hitchhike_completion *out,
				   unsigned int max)
{
	unsigned int head = *ring->cq.khead, count = io_uring_smp_load_acquire(ring->cq.ktail) - head;

	if (count > max)
		count = max;
	for (unsigned int end = head + count; head != end; head++, out++) {
		const struct io_uring_cqe *cqe = &ring->cq.cqes[head & ring->cq.ring_mask];

		out->tag = cqe->user_data;
		out->result = cqe->res;
		out->flags = 0;
	}
	io_uring_smp_store_release(ring->cq.khead, head);
	return count;
}

/* After a wait that ended early. Out of line, so that the usual call keeps no state for it. */
static __attribute__((noinline)) int reap_more(struct io_uring *ring,
					       struct hitchhike_completion *out,
					       unsigned int count, unsigned int min,
					       unsigned int max)
{
	do {
		int ret = hh_ring_enter(ring, min - count);

		if (ret)
			return count ? (int)count : ret;
		count += harvest(ring, out + count, max - count);
	} while (count < min);
	return count;
}

static int uring_reap(struct hitchhike_queue *q, struct hitchhike_completion *out,
		      unsigned int min, unsigned int max)
{
	struct io_uring *ring = q->state;
	int ret = hh_ring_enter(ring, min);
	unsigned int count;

	if (ret)
		return ret;
	count = harvest(ring, out, max);
	return count < min ? reap_more(ring, out, count, min, max) : (int)count;
}

const struct hh_operations hh_uring = {
	.open = uring_open,
	.close = hh_ring_close,
	.set_file = hh_ring_set_file,
	.read = uring_read,
	.write = uring_write,
	.submit = hh_ring_submit,
	.reap = uring_reap,
	.link = link_sends,
};

/* Of the one command that is staged. */
static int await_answer(struct hitchhike_queue *q)
{
	struct hitchhike_completion answer;
	int ret;

	do {
		ret = uring_reap(q, &answer, 1, 1);
	} while (ret == -EAGAIN);
	return ret == 1 ? answer.result : ret;
}

/* Send a command that reads nothing, and return the kernel's answer. */
static int ask(struct hitchhike_queue *q, uint32_t command, unsigned int count)
{
	prepare_command(q, command, file_of(q, 0), 0, NULL)->len = count;
	return await_answer(q);
}

static int merging_open(struct hitchhike_queue *q, struct hitchhike_error *error)
{
	int ret = uring_open(q, error), answer;

	if (ret)
		return ret;
	answer = ask(q, HH_URING_PROBE, 0);
	if (!hh_probe_ok(answer)) {
		hh_ring_close(q);
		return hh_fail_probe(q, answer, error);
	}
	q->fast_path = answer & HH_PROBE_FAST;
	q->reads_files = hh_knows_files(ask(q, HH_URING_READ_FILES, 1));
	return 0;
}

static void merging_read(struct hitchhike_queue *q, int file,
			 const struct hitchhike_request *r, unsigned int count)
{
	uint32_t flags = q->registered ? IORING_URING_CMD_FIXED : 0;

	file = file_of(q, file);
	while (count) {
		struct hh_group *group = hh_group_of_reads(&q->groups, r, count);

		prepare_command(q, HH_URING_READ, file, flags, group);
		r += group->count;
		count -= group->count;
	}
}

static void merging_read_files(struct hitchhike_queue *q, const int *files,
			       const struct hitchhike_request *r, unsigned int count)
{
	uint32_t flags = q->registered ? IORING_URING_CMD_FIXED : 0;

	while (count) {
		struct hh_group *group = hh_group_of_reads(&q->groups, r, count);

		hh_group_name_files(group, files, hh_has(q, HH_FIXED_FILES) ? NULL : q->fds);
		prepare_command(q, HH_URING_READ_FILES, file_of(q, *files), flags, group);
		files += group->count;
		r += group->count;
		count -= group->count;
	}
}

static void merging_write(struct hitchhike_queue *q, int file,
			  const struct hitchhike_request *r, unsigned int count)
{
	for (file = file_of(q, file); count; count--, r++)
		prepare(q, hh_ring_take(q, 1), write_opcode(q), file, r,
			(uintptr_t)hh_group_of_one(&q->groups, r));
}

static int merging_bind(struct hitchhike_queue *q, int file, const struct hh_bind *args)
{
	/* A thread that may not enter the ring must leave no command in it. */
	int ret = io_uring_get_events(q->state);

	if (ret < 0 && ret != -EINTR)
		return ret;
	prepare_command(q, HH_URING_BIND, file_of(q, file), 0, NULL)->addr = (uintptr_t)args;
	return await_answer(q);
}

static void merging_run(struct hitchhike_queue *q, int fd, const struct hitchhike_request *r,
			unsigned int count)
{
	while (count) {
		struct hh_group *group = hh_group_of_reads(&q->groups, r, count);

		group->chains = true;
		prepare_command(q, HH_URING_RUN, fd, IORING_URING_CMD_FIXED, group)->flags &=
			~IOSQE_FIXED_FILE;
		r += group->count;
		count -= group->count;
	}
}

static int merging_reap(struct hitchhike_queue *q,
			struct hitchhike_completion *out, unsigned int min,
			unsigned int max)
{
	struct hh_groups *groups = &q->groups;
	struct io_uring *ring = q->state;

	do {
		int ret = hh_ring_enter(ring, hh_groups_missing(groups, min));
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
	.read_files = merging_read_files,
	.write = merging_write,
	.submit = hh_ring_submit,
	.reap = merging_reap,
	.bind = merging_bind,
	.run = merging_run,
	.link = link_sends,
};
