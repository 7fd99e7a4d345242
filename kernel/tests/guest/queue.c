// SPDX-License-Identifier: GPL-2.0-only
/*
 * The ways to submit a batch. --via is "uring" or "aio", with any of:
 *   -fixed   a registered buffer and file
 *   -iopoll  a polled ring
 *   -auto    as ordinary reads, for the kernel to merge
 *   -single  those with a system call each
 *   -nowait  those with RWF_NOWAIT
 *   -async   IOSQE_ASYNC
 *   -sqpoll  a submission thread
 *
 * A completion's user data is its batch, plus the index for an ordinary read.
 */
#include "hht.h"

#define ENTRIES		(8 * MAX_SEGMENTS)

static bool via(const char *word)
{
	return strstr(opt.via, word);
}

static void register_files(struct queue *q)
{
	int fds[MAX_TARGETS];

	for (unsigned int i = 0; i < nr_targets; i++)
		fds[i] = target_of(q->fd, i) == BAD_FD ? -1 : target_of(q->fd, i);
	CHECK(!(errno = -io_uring_register_files(&q->ring, fds, nr_targets)));
}

/* How a request names the file of a batch's segment. */
static int file_of(struct queue *q, unsigned int segment)
{
	return q->fixed ? (int)(segment % nr_targets) : target_of(q->fd, segment);
}

void queue_open(struct queue *q, int fd, void *memory, size_t size)
{
	unsigned int flags = IORING_SETUP_SUBMIT_ALL;
	struct iovec iov = { memory, size };

	*q = (struct queue){ .fd = fd, .aio = via("aio"), .fixed = via("fixed"),
			     .merged = via("auto") };
	if (q->aio) {
		CHECK(!syscall(SYS_io_setup, ENTRIES, &q->ctx));
		/* This faults the ring in, which --fail_nth must not spoil. */
		queue_expect_empty(q);
		return;
	}

	if (via("iopoll"))
		flags |= IORING_SETUP_IOPOLL;
	if (via("sqpoll"))
		flags |= IORING_SETUP_SQPOLL;
	else if (q->fixed)
		flags |= IORING_SETUP_SINGLE_ISSUER | IORING_SETUP_DEFER_TASKRUN;
	CHECK(!(errno = -io_uring_queue_init(ENTRIES, &q->ring, flags)));
	if (q->fixed) {
		CHECK(!(errno = -io_uring_register_buffers(&q->ring, &iov, 1)));
		register_files(q);
	}
}

struct io_uring_sqe *prep_command(struct io_uring *ring, uint32_t op, int fd, void *segs,
				  unsigned int nr)
{
	struct io_uring_sqe *sqe = io_uring_get_sqe(ring);

	CHECK(sqe);
	io_uring_prep_rw(IORING_OP_URING_CMD, sqe, fd, segs, nr, 0);
	sqe->cmd_op = op;
	return sqe;
}

static void finish_sqe(struct queue *q, struct io_uring_sqe *sqe, uint64_t data)
{
	sqe->user_data = data;
	if (via("async"))
		sqe->flags |= IOSQE_ASYNC;
	if (q->fixed) {
		sqe->flags |= IOSQE_FIXED_FILE;
		if (sqe->opcode == IORING_OP_URING_CMD)
			sqe->uring_cmd_flags = IORING_URING_CMD_FIXED;
		else
			sqe->opcode = IORING_OP_READ_FIXED;
	}
}

/* Make the nth allocation of this task from now on fail, or with 0, none. */
static void fail_nth(uint64_t n)
{
	static int fd;
	char text[24];

	if (!opt.fail_nth)
		return;
	if (!fd)
		fd = open("/proc/self/fail-nth", O_WRONLY);
	CHECK(write(fd, text, sprintf(text, "%lu", n)) > 0);
}

void submit_sqes(struct queue *q)
{
	fail_nth(opt.fail_nth);
	io_uring_submit(&q->ring);
	fail_nth(0);
	while (io_uring_sq_ready(&q->ring) && !via("sqpoll"))
		CHECK(io_uring_submit(&q->ring) > 0);
}

/* Returns zero, or why the kernel rejected the request at once. */
static int submit_command(struct queue *q, bool probe, void *segs, unsigned int nr, uint64_t data)
{
	bool several = nr_targets > 1;
	uint32_t op = probe ? URING_PROBE : several ? URING_FILES : URING_READ;
	struct iocb iocb = {
		.aio_data = data,
		.aio_lio_opcode = probe ? AIO_PROBE : several ? AIO_FILES : AIO_READ,
		.aio_fildes = q->fd, .aio_buf = (uintptr_t)segs, .aio_nbytes = nr,
	}, *list = &iocb;
	int ret;

	if (!q->aio) {
		finish_sqe(q, prep_command(&q->ring, op, file_of(q, 0), segs, nr), data);
		submit_sqes(q);
		return 0;
	}
	fail_nth(opt.fail_nth);
	ret = syscall(SYS_io_submit, q->ctx, 1, &list) == 1 ? 0 : -errno;
	fail_nth(0);
	return ret;
}

static void complete_read(struct batch *b, unsigned int i, int res)
{
	b->segs[i].result = res;
	b->res += res == (int64_t)b->segs[i].length;
}

static void submit_iocbs(struct queue *q, struct batch *b)
{
	struct iocb iocbs[MAX_SEGMENTS], *list[MAX_SEGMENTS];

	for (unsigned int i = 0; i < b->nr; i++) {
		iocbs[i] = (struct iocb){
			.aio_data = (uintptr_t)b + i, .aio_lio_opcode = IOCB_CMD_PREAD,
			.aio_fildes = file_of(q, i), .aio_buf = b->segs[i].buffer,
			.aio_nbytes = b->segs[i].length, .aio_offset = b->segs[i].offset,
			.aio_rw_flags = via("nowait") ? RWF_NOWAIT : 0,
		};
		list[i] = &iocbs[i];
	}
	fail_nth(opt.fail_nth);
	for (unsigned int i = 0; i < b->nr;) {
		long n = syscall(SYS_io_submit, q->ctx, via("single") ? 1 : b->nr - i, list + i);

		if (n > 0) {
			i += n;
		} else {
			complete_read(b, i++, -errno);
			b->pending--;
		}
	}
	fail_nth(0);
}

/* If the kernel refuses it all, the batch is not pending afterwards. */
void queue_submit(struct queue *q, struct batch *b)
{
	if (!q->merged) {
		for (unsigned int i = 0; i < b->nr && nr_targets > 1; i++)
			b->segs[i].reserved = file_of(q, i);
		b->res = submit_command(q, false, b->segs, b->nr, (uintptr_t)b);
		b->pending = !b->res;
		return;
	}

	b->res = 0;
	b->pending = b->nr;
	if (q->aio) {
		submit_iocbs(q, b);
		return;
	}
	for (unsigned int i = 0; i < b->nr; i++) {
		struct io_uring_sqe *sqe = io_uring_get_sqe(&q->ring);
		struct segment *seg = &b->segs[i];

		CHECK(sqe);
		io_uring_prep_read(sqe, file_of(q, i), (void *)seg->buffer, seg->length,
				   seg->offset);
		sqe->rw_flags = via("nowait") ? RWF_NOWAIT : 0;
		finish_sqe(q, sqe, (uintptr_t)b + i);
		if (via("single"))
			submit_sqes(q);
	}
	submit_sqes(q);
}

int next_completion(struct queue *q, uint64_t *data)
{
	struct io_uring_cqe *cqe;
	struct io_event event;
	int ret;

	if (q->aio) {
		CHECK(syscall(SYS_io_getevents, q->ctx, 1, 1, &event, NULL) == 1);
		*data = event.data;
		return event.res;
	}
	do {
		ret = io_uring_wait_cqe(&q->ring, &cqe);
	} while (ret == -EINTR || ret == -EAGAIN);
	CHECK(!(errno = -ret));
	*data = cqe->user_data;
	ret = cqe->res;
	io_uring_cqe_seen(&q->ring, cqe);
	return ret;
}

/* Wait for one completion, and return the batch that it belongs to. */
struct batch *queue_reap(struct queue *q)
{
	struct batch *b;
	uint64_t data;
	int res;

	while (res = next_completion(q, &data), data == OTHER)
		CHECK(res >= 0 && q->others--);
	b = (struct batch *)(data - data % MAX_SEGMENTS);
	if (!b->pending--)
		errx(1, "a completion came twice");
	if (q->merged)
		complete_read(b, data % MAX_SEGMENTS, res);
	else
		b->res = res;
	return b;
}

/* Wait for a whole batch. */
struct batch *queue_wait(struct queue *q)
{
	struct batch *b;

	do {
		b = queue_reap(q);
	} while (b->pending);
	return b;
}

void queue_expect_empty(struct queue *q)
{
	struct timespec now = { 0 };
	struct io_event event;
	uint64_t data;

	for (; q->others; q->others--)
		CHECK(next_completion(q, &data) >= 0 && data == OTHER);
	if (q->aio) {
		CHECK(!syscall(SYS_io_getevents, q->ctx, 0, 1, &event, &now));
	} else {
		io_uring_get_events(&q->ring);
		CHECK(!io_uring_cq_ready(&q->ring));
	}
}

/* Run one command on an idle queue, and return its result. */
int queue_command(struct queue *q, bool probe, void *segs, unsigned int nr)
{
	uint64_t data;
	int ret = submit_command(q, probe, segs, nr, 0);

	return ret ? ret : next_completion(q, &data);
}
