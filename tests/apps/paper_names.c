// SPDX-License-Identifier: MIT
/*
 * The patched liburing and libaio, beyond what their examples use.
 *
 *	paper_names CASE TARGET
 *
 * Prints how many offsets it read through Hitchhike requests.
 */
#include <fcntl.h>
#include <libaio.h>
#include <liburing.h>
#include <string.h>
#include <unistd.h>

#include "check.h"

#define BLOCK 4096
#define MAX HITCHHIKER_MAX

static _Alignas(BLOCK) char blocks[4][MAX * BLOCK];
static struct io_uring ring;
static unsigned int offsets_read;
static int fd;

static void fill(struct hitchhiker *hit, unsigned int count)
{
	hitchhiker_init(hit, count);
	while (hitchhiker_add(hit, random() % 2048 * BLOCK) >= 0)
		;
	EQUAL(hit->nr, count);
}

static void check_hit(const struct hitchhiker *hit, int res, char *buffer)
{
	EQUAL(res, hit->nr);
	for (unsigned int i = 0; i < hit->nr; i++) {
		EQUAL(hit->segments[i].result, BLOCK);
		check_stamps(buffer + i * BLOCK, hit->segments[i].offset, BLOCK);
	}
	memset(buffer, 0xa5, hit->nr * BLOCK);
	offsets_read += hit->nr;
}

static int next_res(uint64_t *data)
{
	struct io_uring_cqe *cqe;
	int res;

	EQUAL(io_uring_wait_cqe(&ring, &cqe), 0);
	res = cqe->res;
	if (data)
		*data = cqe->user_data;
	io_uring_cqe_seen(&ring, cqe);
	return res;
}

/* More requests in flight than the SQ has places, and an ordinary read among them. */
static void run_ring(unsigned int flags)
{
	static const unsigned int counts[] = { 1, 33, MAX };
	struct iovec registered = { blocks, sizeof(blocks) };
	struct hitchhiker *hits[3];

	EQUAL(io_uring_queue_init(2, &ring, IORING_SETUP_HIT | flags), 0);
	EQUAL(io_uring_register_buffers(&ring, &registered, 1), 0);
	for (int round = 0; round < 5; round++) {
		for (int i = 0; i < 4; i++) {
			struct io_uring_sqe *sqe;

			while (!(sqe = io_uring_get_sqe(&ring)))
				io_uring_sqring_wait(&ring);
			sqe->user_data = i;
			if (i == 3) {
				io_uring_prep_read(sqe, fd, blocks[3], BLOCK, BLOCK);
			} else {
				hits[i] = io_uring_get_hite(&ring);
				fill(hits[i], counts[i]);
				if (round % 2)
					io_uring_prep_read_fixed(sqe, fd, blocks[i], counts[i] * BLOCK, 7, 0);
				else
					io_uring_prep_read(sqe, fd, blocks[i], counts[i] * BLOCK, -1);
				sqe->flags |= IOSQE_HIT;
			}
			CHECK(io_uring_submit(&ring) >= 0);
		}
		for (int n = 0; n < 4; n++) {
			uint64_t i;
			int res = next_res(&i);

			if (i == 3) {
				EQUAL(res, BLOCK);
				check_stamps(blocks[3], BLOCK, BLOCK);
			} else {
				check_hit(hits[i], res, blocks[i]);
				io_uring_put_hite(&ring, hits[i]);
			}
		}
	}
	io_uring_queue_exit(&ring);
}

static void test_uring(void)
{
	run_ring(0);
	run_ring(IORING_SETUP_SQE128 | IORING_SETUP_CQE32);
	run_ring(IORING_SETUP_IOPOLL);
	run_ring(IORING_SETUP_SQPOLL);
}

/* A flagged SQE must never become an ordinary read, or a write, that succeeds. */
static void reject_sqe(int opcode, unsigned int length, int count, int rw_flags)
{
	struct iovec iov = { blocks[0], BLOCK };
	struct io_uring_sqe *sqe = io_uring_get_sqe(&ring);
	struct hitchhiker *hit = count < 0 ? NULL : io_uring_get_hite(&ring);

	if (count > 0)
		fill(hit, count);
	io_uring_prep_rw(opcode, sqe, fd, opcode == IORING_OP_READV ? (void *)&iov : blocks[0],
			 length, 0);
	sqe->rw_flags = rw_flags;
	sqe->flags |= IOSQE_HIT;
	EQUAL(io_uring_submit(&ring), 1);
	EQUAL(next_res(NULL), -EINVAL);
	EQUAL(blocks[0][8], 0);
	if (hit)
		io_uring_put_hite(&ring, hit);
}

static void test_uring_misuse(void)
{
	struct hitchhiker *hit = NULL;

	EQUAL(io_uring_queue_init(2, &ring, 0), 0);
	io_uring_prep_nop(io_uring_get_sqe(&ring));
	CHECK(!io_uring_get_hite(&ring));
	EQUAL(io_uring_submit(&ring), 1);
	EQUAL(next_res(NULL), 0);
	reject_sqe(IORING_OP_READ, BLOCK, -1, 0);
	io_uring_queue_exit(&ring);

	EQUAL(io_uring_queue_init(2, &ring, IORING_SETUP_HIT), 0);
	CHECK(!io_uring_get_hite(&ring));
	reject_sqe(IORING_OP_READ, BLOCK, -1, 0);
	reject_sqe(IORING_OP_READ, BLOCK, 0, 0);
	reject_sqe(IORING_OP_READ, BLOCK, 3, 0);
	reject_sqe(IORING_OP_READ, BLOCK, 1, RWF_NOWAIT);
	reject_sqe(IORING_OP_READV, 1, 2, 0);
	reject_sqe(IORING_OP_WRITE, BLOCK, 1, 0);

	io_uring_get_sqe(&ring);
	for (unsigned int i = 0; i < ring.cq.ring_entries; i++)
		CHECK(hit = io_uring_get_hite(&ring));
	CHECK(!io_uring_get_hite(&ring));
	io_uring_put_hite(&ring, hit);
	CHECK(io_uring_get_hite(&ring) == hit);
	io_uring_queue_exit(&ring);
}

static void test_aio(void)
{
	static struct hitchhiker first, last;
	struct hitchhiker *hits[] = { &first, NULL, &last };
	struct iocb iocbs[3], *pointers[] = { &iocbs[0], &iocbs[1], &iocbs[2] };
	struct io_event events[3];
	io_context_t context = NULL;

	EQUAL(io_setup(4, &context), 0);
	io_prep_pread(&iocbs[0], fd, blocks[0], MAX * BLOCK, -1);
	io_prep_pread(&iocbs[1], fd, blocks[1], BLOCK, BLOCK);
	io_prep_pread(&iocbs[2], fd, blocks[2], BLOCK, 0);
	/* The second round submits the same iocbs again, with new offsets. */
	for (int round = 0; round < 2; round++) {
		fill(&first, MAX);
		fill(&last, 1);
		EQUAL(io_submit_hit(context, 3, pointers, hits), 3);
		EQUAL(io_getevents(context, 3, 3, events, NULL), 3);
		for (int n = 0; n < 3; n++) {
			int i = events[n].obj - iocbs;

			if (hits[i])
				check_hit(hits[i], events[n].res, blocks[i]);
			else
				EQUAL(events[n].res, BLOCK);
		}
		check_stamps(blocks[1], BLOCK, BLOCK);
	}
}

static void test_aio_misuse(void)
{
	static struct hitchhiker hit;
	struct hitchhiker *hits[] = { NULL, &hit };
	struct iocb good, bad, *pointers[] = { &good, &bad };
	struct iovec iov = { blocks[0], BLOCK };
	io_context_t context = NULL;
	struct io_event event;

	EQUAL(io_setup(4, &context), 0);
	io_prep_pread(&bad, fd, blocks[0], BLOCK, 0);
	EQUAL(io_submit_hit(context, 1, &pointers[1], &hits[1]), -EINVAL);
	fill(&hit, 3);
	EQUAL(io_submit_hit(context, 1, &pointers[1], &hits[1]), -EINVAL);
	io_prep_preadv(&bad, fd, &iov, 1, 0);
	EQUAL(io_submit_hit(context, 1, &pointers[1], &hits[1]), -EINVAL);
	io_prep_pwrite(&bad, fd, blocks[0], 3 * BLOCK, 0);
	EQUAL(io_submit_hit(context, 1, &pointers[1], &hits[1]), -EINVAL);

	io_prep_pread(&good, fd, blocks[1], BLOCK, 0);
	EQUAL(io_submit_hit(context, 2, pointers, hits), 1);
	EQUAL(io_getevents(context, 1, 1, &event, NULL), 1);
	CHECK(event.obj == &good && event.res == BLOCK);
	EQUAL(blocks[0][8], 0);
}

/* Offsets of two descriptors in turn, with a bad one in the middle. */
static void fill_files(struct hitchhiker *hit, int one, int other)
{
	hitchhiker_init(hit, 9);
	for (int i = 0; i < 9; i++)
		EQUAL(hitchhiker_add_file(hit, i == 4 ? 99 : i % 2 ? other : one, i * 2 * BLOCK), i);
	EQUAL(hitchhiker_add_file(hit, one, 0), -1);
}

static void check_files(const struct hitchhiker *hit, int res)
{
	EQUAL(res, 8);
	for (int i = 0; i < 9; i++) {
		EQUAL(hit->segments[i].result, i == 4 ? -EBADF : BLOCK);
		if (i != 4)
			check_stamps(blocks[0] + i * BLOCK, i * 2 * BLOCK, BLOCK);
	}
	memset(blocks[0], 0, 9 * BLOCK);
	offsets_read += 8;
}

static int submit_hite(struct io_uring_sqe *sqe, struct hitchhiker *hit, int file, int flags)
{
	int res;

	io_uring_prep_read(sqe, file, blocks[0], hit->nr * BLOCK, 0);
	sqe->flags = IOSQE_HIT | flags;
	EQUAL(io_uring_submit(&ring), 1);
	res = next_res(NULL);
	io_uring_put_hite(&ring, hit);
	return res;
}

static void test_uring_files(void)
{
	int fds[] = { fd, dup(fd) };
	struct io_uring_sqe *sqe;
	struct hitchhiker *hit;

	EQUAL(io_uring_queue_init(2, &ring, IORING_SETUP_HIT), 0);
	EQUAL(io_uring_register_files(&ring, fds, 2), 0);
	sqe = io_uring_get_sqe(&ring);
	fill_files(hit = io_uring_get_hite(&ring), fds[0], fds[1]);
	check_files(hit, submit_hite(sqe, hit, fd, 0));
	sqe = io_uring_get_sqe(&ring);
	fill_files(hit = io_uring_get_hite(&ring), 0, 1);
	check_files(hit, submit_hite(sqe, hit, 0, IOSQE_FIXED_FILE));

	/* The same hitchhiker for one file, and then with a file for some offsets only. */
	sqe = io_uring_get_sqe(&ring);
	fill(hit = io_uring_get_hite(&ring), 9);
	check_hit(hit, submit_hite(sqe, hit, fd, 0), blocks[0]);
	sqe = io_uring_get_sqe(&ring);
	hitchhiker_add(hit = io_uring_get_hite(&ring), 0);
	hitchhiker_add_file(hit, fd, 0);
	EQUAL(submit_hite(sqe, hit, fd, 0), -EINVAL);
}

static void test_aio_files(void)
{
	struct hitchhiker hit, *hits = &hit;
	struct iocb iocb, *pointer = &iocb;
	io_context_t context = NULL;
	struct io_event event;

	EQUAL(io_setup(1, &context), 0);
	io_prep_pread(&iocb, fd, blocks[0], 9 * BLOCK, 0);
	/* The same iocb each time, and last for one file. */
	for (int round = 0; round < 3; round++) {
		if (round < 2)
			fill_files(&hit, fd, dup(fd));
		else
			fill(&hit, 9);
		EQUAL(io_submit_hit(context, 1, &pointer, &hits), 1);
		EQUAL(io_getevents(context, 1, 1, &event, NULL), 1);
		if (round < 2)
			check_files(&hit, event.res);
		else
			check_hit(&hit, event.res, blocks[0]);
	}
	hitchhiker_init(&hit, 0);
	hitchhiker_add(&hit, 0);
	hitchhiker_add_file(&hit, fd, 0);
	io_prep_pread(&iocb, fd, blocks[0], 2 * BLOCK, 0);
	EQUAL(io_submit_hit(context, 1, &pointer, &hits), -EINVAL);
}

static const struct {
	const char *name;
	void (*run)(void);
} cases[] = {
	{ "uring", test_uring },
	{ "uring-misuse", test_uring_misuse },
	{ "uring-files", test_uring_files },
	{ "aio", test_aio },
	{ "aio-files", test_aio_files },
	{ "aio-misuse", test_aio_misuse },
};

int main(int argc, char **argv)
{
	size_t i = 0;

	EQUAL(argc, 3);
	while (strcmp(cases[i].name, argv[1]))
		CHECK(++i < COUNT_OF(cases));
	fd = open(argv[2], O_RDONLY | O_DIRECT);
	CHECK(fd >= 0);
	cases[i].run();
	printf("%u\n", offsets_read);
	return 0;
}
