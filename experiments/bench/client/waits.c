// SPDX-License-Identifier: MIT
/*
 * waits aio|uring PATH LIMIT_US: leave 16 reads unreaped and submit one more, which is held. Then
 * spin, with no system call, until the limit and a timer's slack have passed, and see whether the
 * kernel has sent the read. Prints how often it had not, in 1,000 tries.
 *
 * Waiting for the data instead would also time the emulated drive, which is sometimes late.
 */
#define _GNU_SOURCE
#include <err.h>
#include <fcntl.h>
#include <libaio.h>
#include <liburing.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define CHECK(ok) ((ok) ? (void)0 : errx(1, "line %d: %s", __LINE__, #ok))

enum { BLOCK = 4096, READS = 17, ROUNDS = 1000 };

/* The timer slack that Linux gives a program. */
#define SLACK_US 50

static char buffers[READS][BLOCK] __attribute__((aligned(BLOCK)));
static io_context_t context;
static struct io_uring ring;

static double now_us(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1e6 + time.tv_nsec / 1e3;
}

static long sent_so_far(int stats)
{
	char text[4096] = "";

	CHECK(pread(stats, text, sizeof(text) - 1, 0) > 0);
	return atol(strstr(text, "fast_segments") + strlen("fast_segments"));
}

static void submit(int fd, void *buffer, uint64_t offset)
{
	struct iocb iocb, *list = &iocb;

	if (context) {
		io_prep_pread(&iocb, fd, buffer, BLOCK, offset);
		CHECK(io_submit(context, 1, &list) == 1);
	} else {
		io_uring_prep_read(io_uring_get_sqe(&ring), fd, buffer, BLOCK, offset);
		CHECK(io_uring_submit(&ring) == 1);
	}
}

static void reap_all(void)
{
	struct io_event events[READS];
	struct io_uring_cqe *cqe;

	if (context) {
		CHECK(io_getevents(context, READS, READS, events, NULL) == READS);
	} else {
		CHECK(!io_uring_wait_cqe_nr(&ring, &cqe, READS));
		io_uring_cq_advance(&ring, READS);
	}
}

/* Whether the read that is held has been sent after so long. */
static int is_sent_after(int fd, int stats, double us)
{
	long before = sent_so_far(stats), after;
	double until;

	for (int i = 0; i < READS; i++)
		submit(fd, buffers[i], i * BLOCK);
	for (until = now_us() + us; now_us() < until;)
		;
	after = sent_so_far(stats);
	reap_all();
	return after > before;
}

int main(int argc, char **argv)
{
	int stats = open("/sys/kernel/hitchhike/stats", O_RDONLY), fd, late = 0;

	if (argc != 4)
		errx(2, "usage: waits aio|uring PATH LIMIT_US");
	CHECK((fd = open(argv[2], O_RDONLY | O_DIRECT)) >= 0);
	CHECK(!(strcmp(argv[1], "aio") ? io_uring_queue_init(READS, &ring, 0) :
					 io_setup(READS, &context)));

	for (int round = 0; round < ROUNDS; round++)
		late += !is_sent_after(fd, stats, atoi(argv[3]) + SLACK_US);
	printf("%d\n", late);
	return 0;
}
