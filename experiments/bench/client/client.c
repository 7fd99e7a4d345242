// SPDX-License-Identifier: MIT
/*
 * client WAY PATH...: random 4 KiB reads of stamped files, 256 in flight in batches of 64.
 * Each read goes to the next file. WAY is aio or uring, with -nowait or -hipri if wanted, and
 * uses the stock calls alone. Or it is a backend of libhitchhike.
 */
#define _GNU_SOURCE
#include <err.h>
#include <fcntl.h>
#include <hitchhike.h>
#include <libaio.h>
#include <liburing.h>
#include <string.h>
#include <unistd.h>

#define CHECK(ok) ((ok) ? (void)0 : errx(1, "line %d: %s", __LINE__, #ok))

enum { BLOCK = 4096, BATCH = 64, DEPTH = 256, BATCHES = 1600, MOST_FILES = 64 };

static uint64_t buffers[DEPTH][BLOCK / sizeof(uint64_t)] __attribute__((aligned(BLOCK)));
static uint64_t offsets[DEPTH], blocks, state = 1;
static int fds[MOST_FILES], files, file, flags;
static unsigned int slots[BATCH]; /* those to read into next */

static io_context_t context;
static struct io_uring ring;
static struct hitchhike_queue *queue;

/* Choose the next file, and a slot's offset in it. */
static inline uint64_t aim(unsigned int slot)
{
	state = state * 6364136223846793005ULL + 1442695040888963407ULL;
	file = file + 1 < files ? file + 1 : 0;
	return offsets[slot] = ((state >> 32) * blocks >> 32) * BLOCK;
}

static inline unsigned int checked(unsigned int slot, long result)
{
	CHECK(result == BLOCK && buffers[slot][0] == offsets[slot]);
	return slot;
}

static void aio_start(void)
{
	CHECK(!io_setup(DEPTH, &context));
}

static void aio_submit(void)
{
	static struct iocb iocbs[BATCH], *list[BATCH];

	for (int i = 0; i < BATCH; i++) {
		struct iocb *iocb = list[i] = &iocbs[i];

		iocb->u.c.offset = aim(slots[i]);
		iocb->u.c.buf = buffers[slots[i]];
		iocb->u.c.nbytes = BLOCK;
		iocb->aio_fildes = fds[file];
		iocb->aio_rw_flags = flags;
		iocb->data = (void *)(uintptr_t)slots[i];
	}
	CHECK(io_submit(context, BATCH, list) == BATCH);
}

static void aio_reap(void)
{
	struct io_event events[BATCH];

	CHECK(io_getevents(context, BATCH, BATCH, events, NULL) == BATCH);
	for (int i = 0; i < BATCH; i++)
		slots[i] = checked((uintptr_t)events[i].data, events[i].res);
}

static void uring_start(void)
{
	unsigned int setup = IORING_SETUP_SINGLE_ISSUER | IORING_SETUP_DEFER_TASKRUN;
	struct iovec all = { buffers, sizeof(buffers) };

	CHECK(!io_uring_queue_init(DEPTH, &ring, setup | (flags & RWF_HIPRI ? IORING_SETUP_IOPOLL : 0)));
	CHECK(!io_uring_register_buffers(&ring, &all, 1));
	CHECK(!io_uring_register_files(&ring, fds, files));
}

/* The system call is the one that waits. */
static void uring_submit(void)
{
	for (int i = 0; i < BATCH; i++) {
		struct io_uring_sqe *sqe = io_uring_get_sqe(&ring);
		uint64_t offset = aim(slots[i]);

		io_uring_prep_read_fixed(sqe, file, buffers[slots[i]], BLOCK, offset, 0);
		sqe->flags = IOSQE_FIXED_FILE;
		sqe->rw_flags = flags;
		sqe->user_data = slots[i];
	}
}

static void uring_reap(void)
{
	struct io_uring_cqe *cqes[BATCH];

	for (unsigned int done = 0, count; done < BATCH; done += count) {
		CHECK(io_uring_submit_and_wait(&ring, BATCH - done) >= 0);
		count = io_uring_peek_batch_cqe(&ring, cqes, BATCH - done);
		for (unsigned int i = 0; i < count; i++)
			slots[done + i] = checked(cqes[i]->user_data, cqes[i]->res);
		io_uring_cq_advance(&ring, count);
	}
}

static void library_start(const char *backend)
{
	struct hitchhike_options options = {
		.backend = backend,
		.buffers = buffers,
		.buffers_size = sizeof(buffers),
		.max_files = files,
	};

	CHECK(!hitchhike_open(&queue, fds[0], &options, NULL));
	for (int i = 1; i < files; i++)
		CHECK(hitchhike_add_file(queue, fds[i]) == i);
}

static void library_submit(void)
{
	struct hitchhike_request reads[BATCH];
	int which[BATCH];

	for (int i = 0; i < BATCH; i++) {
		reads[i] = (struct hitchhike_request){
			.offset = aim(slots[i]),
			.buffer = buffers[slots[i]],
			.length = BLOCK,
			.tag = slots[i],
		};
		which[i] = file;
	}
	CHECK(hitchhike_read_files(queue, which, reads, BATCH) == BATCH);
}

static void library_reap(void)
{
	struct hitchhike_completion done[BATCH];

	CHECK(hitchhike_reap(queue, done, BATCH, BATCH) == BATCH);
	for (int i = 0; i < BATCH; i++)
		slots[i] = checked(done[i].tag, done[i].result);
}

static void measure(void (*submit)(void), void (*reap)(void))
{
	hitchhike_window_open();
	for (int batch = 0; batch < BATCHES + DEPTH / BATCH; batch++) {
		if (batch >= DEPTH / BATCH)
			reap();
		else
			for (int i = 0; i < BATCH; i++)
				slots[i] = batch * BATCH + i;
		if (batch < BATCHES)
			submit();
	}
	hitchhike_window_close();
}

int main(int argc, char **argv)
{
	const char *way = argv[1];

	if (argc < 3 || argc - 2 > MOST_FILES)
		errx(2, "usage: client WAY PATH...");
	for (; files < argc - 2; files++)
		if ((fds[files] = open(argv[files + 2], O_RDONLY | O_DIRECT)) < 0)
			err(1, "%s", argv[files + 2]);
	blocks = lseek(fds[0], 0, SEEK_END) / BLOCK;
	flags = strstr(way, "-nowait") ? RWF_NOWAIT : strstr(way, "-hipri") ? RWF_HIPRI : 0;

	if (!strncmp(way, "aio", strlen("aio"))) {
		aio_start();
		measure(aio_submit, aio_reap);
	} else if (!strncmp(way, "uring", strlen("uring"))) {
		uring_start();
		measure(uring_submit, uring_reap);
	} else {
		library_start(way);
		measure(library_submit, library_reap);
	}
	return 0;
}
