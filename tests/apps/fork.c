// SPDX-License-Identifier: MIT
/*
 * What a fork does to a queue: nothing to the parent's, and the child gets errors.
 *
 *	fork BACKEND TARGET
 *
 * Prints how many reads it made, in all processes together.
 */
#include <errno.h>
#include <fcntl.h>
#include <hitchhike.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"

#define DEPTH 32
#define BLOCK 4096
#define POISON 0xa5

struct reader {
	struct hitchhike_queue *queue;
	char (*blocks)[BLOCK];
	int fd;
};

static const char *backend, *path;
static atomic_long *reads_made;
static atomic_bool stopping;

static struct reader open_reader(void)
{
	struct reader r = { .fd = open(path, O_RDONLY | O_DIRECT) };
	struct hitchhike_options options = { .backend = backend, .depth = DEPTH };
	struct hitchhike_error error = { 0 };

	options.buffers_size = DEPTH * BLOCK;
	options.buffers = r.blocks = mmap(NULL, options.buffers_size, PROT_READ | PROT_WRITE,
					  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (hitchhike_open(&r.queue, r.fd, &options, &error))
		fprintf(stderr, "%s\n", error.cause);
	CHECK(r.queue && !strcmp(hitchhike_backend(r.queue), backend));
	return r;
}

static uint64_t offset_of(int slot)
{
	return 3 * slot * BLOCK;
}

static int stage(const struct reader *r, int first, int count)
{
	struct hitchhike_request requests[DEPTH];

	for (int i = 0, slot = first; i < count; i++, slot++) {
		memset(r->blocks[slot], POISON, BLOCK);
		requests[i] = (struct hitchhike_request){ offset_of(slot), r->blocks[slot], BLOCK, 0, slot };
	}
	return hitchhike_read(r->queue, 0, requests, count);
}

static void reap(const struct reader *r, int count)
{
	struct hitchhike_completion done[DEPTH];

	EQUAL(hitchhike_reap(r->queue, done, count, DEPTH), count);
	for (int i = 0; i < count; i++) {
		EQUAL(done[i].result, BLOCK);
		if (strcmp(backend, "nil"))
			check_stamps(r->blocks[done[i].tag], offset_of(done[i].tag), BLOCK);
	}
	*reads_made += count;
}

static void read_all(const struct reader *r)
{
	EQUAL(stage(r, 0, DEPTH), DEPTH);
	reap(r, DEPTH);
}

static void check_refused(const struct reader *r)
{
	struct hitchhike_request request = { 0, r->blocks[DEPTH - 1], BLOCK, 0, 0 };
	struct hitchhike_completion done;

	EQUAL(stage(r, DEPTH - 1, 1), -ECHILD);
	EQUAL(hitchhike_write(r->queue, 0, &request, 1), -ECHILD);
	EQUAL(hitchhike_submit(r->queue), -ECHILD);
	EQUAL(hitchhike_reap(r->queue, &done, 1, 1), -ECHILD);
	EQUAL(hitchhike_flush(r->queue, 0), -ECHILD);
	EQUAL(hitchhike_add_file(r->queue, r->fd), -ECHILD);
	EQUAL(hitchhike_remove_file(r->queue, 0), -ECHILD);
	EQUAL(hitchhike_pending(r->queue), 0);
}

static void wait_for_child(void)
{
	int status;

	CHECK(wait(&status) > 0);
	EQUAL(status, 0);
}

/* Closing the parent's queue must spare the child's own, which may have its numbers. */
static void be_child(const struct reader *inherited, int descendants)
{
	struct reader own;

	for (int fd = 3; descendants && fd < 64; fd++)
		close(fd);
	own = open_reader();
	check_refused(inherited);
	hitchhike_close(inherited->queue);
	read_all(&own);
	if (descendants) {
		if (!fork()) {
			be_child(&own, descendants - 1);
			_exit(0);
		}
		wait_for_child();
		read_all(&own);
	}
	hitchhike_close(own.queue);
}

/* Some reads are in flight, some only staged, and the last block is no read's. */
static void fork_amid_reads(const struct reader *r, pid_t (*make_child)(void), int descendants)
{
	memset(r->blocks[DEPTH - 1], 'p', BLOCK);
	EQUAL(stage(r, 0, DEPTH / 2), DEPTH / 2);
	EQUAL(hitchhike_submit(r->queue), 0);
	EQUAL(stage(r, DEPTH / 2, DEPTH / 2 - 1), DEPTH / 2 - 1);
	if (!make_child()) {
		check_refused(r);
		/* After a raw clone, malloc's locks may be held: no opening or closing. */
		if (make_child == fork)
			be_child(r, descendants);
		_exit(0);
	}
	wait_for_child();
	reap(r, DEPTH - 1);
	for (int i = 0; i < BLOCK; i++)
		EQUAL(r->blocks[DEPTH - 1][i], 'p');
	read_all(r);
}

static pid_t raw_clone(void)
{
	return syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
}

/* Holds the locks of its backend and of the C library as often as it can. */
static void *keep_reading(void *unused)
{
	struct reader r = open_reader();

	while (!stopping)
		read_all(&r);
	hitchhike_close(r.queue);
	return unused;
}

int main(int argc, char **argv)
{
	struct reader r;
	pthread_t other;

	EQUAL(argc, 3);
	backend = argv[1];
	path = argv[2];
	reads_made = mmap(NULL, sizeof(*reads_made), PROT_READ | PROT_WRITE,
			  MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	r = open_reader();
	fork_amid_reads(&r, fork, 1);
	fork_amid_reads(&r, raw_clone, 0);

	EQUAL(pthread_create(&other, NULL, keep_reading, NULL), 0);
	for (int i = 0; i < 5; i++)
		fork_amid_reads(&r, fork, 0);
	stopping = true;
	pthread_join(other, NULL);
	hitchhike_close(r.queue);
	printf("%ld\n", *reads_made);
	return 0;
}
