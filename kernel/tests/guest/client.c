// SPDX-License-Identifier: GPL-2.0-only
/*
 * client TARGET: keep one queue open and take steps from standard input, so that
 * a test can act between them. Prints the size of its memory, and then a line for
 * each step. There is room for --depth batches of --count reads of --length.
 */
#include <poll.h>
#include <stddef.h>
#include <sys/wait.h>

#include "hht.h"

#define REGISTER_CLONE_BUFFERS	30

static struct queue q;
static struct io_uring source;
static struct batch batches[8];
static unsigned int submitted;
static size_t size;

/* Where the memory was at first, and where it is. They differ after "move". */
static char *origin, *memory;

static void shift_buffers(struct batch *b, ptrdiff_t by)
{
	for (unsigned int i = 0; i < b->nr; i++)
		b->segs[i].buffer += by;
}

/* submit OFFSET:LENGTH[:GAP]... */
static void step_submit(char **args)
{
	struct batch *b = &batches[submitted];

	CHECK(submitted < opt.depth);
	batch_reset(b, memory + submitted++ * batch_memory());
	batch_add_given(b, args);
	shift_buffers(b, origin - memory);
	queue_submit(&q, b);
	puts("true");
}

/* reap COUNT: wait for so many completions. */
static void step_reap(char **args)
{
	for (int n = atoi(args[0]); n; n--)
		queue_reap(&q);
	puts("true");
}

/* Wait for all that was submitted, verify it, and print the results. */
static void step_finish(char **args)
{
	(void)args;
	for (unsigned int i = 0; i < submitted; i++)
		while (batches[i].pending)
			queue_reap(&q);
	queue_expect_empty(&q);

	for (size_t at = 0; origin != memory && at < size; at++)
		if (origin[at])
			errx(1, "the mapping that took the buffer's address was written");
	for (unsigned int i = 0; i < submitted; i++) {
		shift_buffers(&batches[i], memory - origin);
		batch_verify(&batches[i], q.fd);
	}
	batches_print(batches, submitted);
	submitted = 0;
}

/* open TARGET: read from this one from now on, into the same memory. */
static void step_open(char **args)
{
	close(q.fd);
	q.fd = open(args[0], O_RDONLY | O_DIRECT);
	CHECK(q.fd >= 0);
	CHECK(!q.fixed || io_uring_register_files_update(&q.ring, 0, &q.fd, 1) == 1);
	puts("true");
}

/* Move the registered pages to another address, and map zeros in their place. */
static void step_move(char **args)
{
	(void)args;
	memory = mremap(origin, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, map_memory(size));
	CHECK(memory != MAP_FAILED);
	CHECK(mmap(origin, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED,
		   -1, 0) == origin);
	puts("true");
}

/* Go on with a new ring that has a clone of this one's buffers. */
static void clone_ring(void)
{
	uint32_t from[8] = { q.ring.ring_fd };

	source = q.ring;
	CHECK(!io_uring_queue_init(MAX_SEGMENTS, &q.ring, source.flags));
	CHECK(!syscall(SYS_io_uring_register, q.ring.ring_fd, REGISTER_CLONE_BUFFERS, from, 1));
	CHECK(!io_uring_register_files(&q.ring, &q.fd, 1));
}

/* ring ACTION */
static void step_ring(char **args)
{
	struct iovec iov = { memory, size };

	if (!strcmp(args[0], "register"))
		CHECK(!io_uring_register_buffers(&q.ring, &iov, 1));
	else if (!strcmp(args[0], "update"))
		CHECK(io_uring_register_buffers_update_tag(&q.ring, 0, &iov, NULL, 1) == 1);
	else if (!strcmp(args[0], "unregister"))
		CHECK(!io_uring_unregister_buffers(&q.ring));
	else if (!strcmp(args[0], "clone"))
		clone_ring();
	else if (!strcmp(args[0], "unregister-source"))
		CHECK(!io_uring_unregister_buffers(&source));
	else if (!strcmp(args[0], "exit"))
		io_uring_queue_exit(&q.ring);
	else
		errx(2, "no action %s", args[0]);
	puts("true");
}

/* Submit a request that is no read of a batch. */
static void submit_other(struct io_uring_sqe *sqe, struct iocb *iocb)
{
	q.others++;
	if (q.aio) {
		CHECK(syscall(SYS_io_submit, q.ctx, 1, &iocb) == 1);
		return;
	}
	*io_uring_get_sqe(&q.ring) = *sqe;
	CHECK(io_uring_submit(&q.ring) == 1);
}

/* others COUNT: leave so many completions that are no reads' in the queue. */
static void step_others(char **args)
{
	struct io_uring_sqe sqe = { .opcode = IORING_OP_NOP, .user_data = OTHER };
	struct iocb iocb = {
		.aio_data = OTHER, .aio_lio_opcode = IOCB_CMD_POLL, .aio_fildes = q.fd,
		.aio_buf = POLLIN,
	};

	for (int n = atoi(args[0]); n; n--)
		submit_other(&sqe, &iocb);
	puts("true");
}

/* write OFFSET: write a page of the target again, through the same queue. */
static void step_write(char **args)
{
	int fd = open(opt.args[0], O_WRONLY | O_DIRECT);
	uint64_t offset = strtoull(args[0], NULL, 0);
	struct io_uring_sqe sqe = { 0 };
	char *page = map_memory(PAGE);
	struct iocb iocb = {
		.aio_data = OTHER, .aio_lio_opcode = IOCB_CMD_PWRITE, .aio_fildes = fd,
		.aio_buf = (uintptr_t)page, .aio_nbytes = PAGE, .aio_offset = offset,
	};

	CHECK(fd >= 0);
	stamp(page, opt.base + offset, PAGE);
	io_uring_prep_write(&sqe, fd, page, PAGE, offset);
	sqe.user_data = OTHER;
	submit_other(&sqe, &iocb);
	puts("true");
}

/* Ask to cancel the reads, which is refused for those that the drive has. */
static void step_cancel(char **args)
{
	struct io_uring_sync_cancel_reg all = {
		.flags = IORING_ASYNC_CANCEL_ANY, .timeout = { -1, -1 },
	};
	struct iocb iocb = { 0 };
	struct io_event event;

	(void)args;
	if (q.aio)
		CHECK(syscall(SYS_io_cancel, q.ctx, &iocb, &event) && errno == EINVAL);
	else
		CHECK(!io_uring_register_sync_cancel(&q.ring, &all));
	puts("true");
}

/* Close the target. Only stamps can be verified afterwards. */
static void step_close(char **args)
{
	(void)args;
	CHECK(!close(q.fd));
	puts("true");
}

/* A child overwrites its copy of the buffers and ends. The parent then dirties its own. */
static void step_fork(char **args)
{
	int status;

	(void)args;
	if (!fork()) {
		memset(memory, 0, size);
		_exit(0);
	}
	CHECK(wait(&status) > 0 && !status);
	for (size_t at = 0; at < size; at += PAGE)
		__atomic_fetch_or(memory + at, 0, __ATOMIC_RELAXED);
	puts("true");
}

/* End the queue, with whatever it has. */
static void step_destroy(char **args)
{
	(void)args;
	if (q.aio)
		CHECK(!syscall(SYS_io_destroy, q.ctx));
	else
		io_uring_queue_exit(&q.ring);
	puts("true");
}

static const struct {
	const char *name;
	void (*run)(char **args);
} steps[] = {
	{ "submit", step_submit }, { "reap", step_reap }, { "finish", step_finish },
	{ "open", step_open }, { "move", step_move }, { "ring", step_ring },
	{ "others", step_others }, { "write", step_write }, { "cancel", step_cancel },
	{ "close", step_close }, { "fork", step_fork }, { "destroy", step_destroy },
};

void cmd_client(void)
{
	char line[2 * PAGE];

	CHECK(opt.depth <= ARRAY_SIZE(batches));
	size = opt.depth * batch_memory();
	origin = memory = map_memory(size);
	queue_open(&q, open_target(), memory, size);
	setlinebuf(stdout);
	printf("%zu\n", size);

	while (fgets(line, sizeof(line), stdin) && strcmp(line, "quit\n")) {
		char *name = strtok(line, " \n"), *args[MAX_SEGMENTS + 1];
		size_t i = 0;

		while ((args[i] = strtok(NULL, " \n")))
			CHECK(++i < ARRAY_SIZE(args));
		for (i = 0; strcmp(steps[i].name, name);)
			CHECK(++i < ARRAY_SIZE(steps));
		steps[i].run(args);
	}
	puts("true");
}
