// SPDX-License-Identifier: GPL-2.0-only
/* Taking things away from reads in flight. The drive must be slow. */
#include <linux/fs.h>
#include <signal.h>
#include <sys/ioctl.h>

#include "hht.h"

static bool doing(const char *action)
{
	return !strcmp(opt.args[1], action);
}

/* New memory in the same place, which reads into the old must not reach. */
static void replace_memory(void *memory, size_t size)
{
	CHECK(mmap(memory, size, PROT_READ | PROT_WRITE,
		   MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_POPULATE, -1, 0) == memory);
}

/* Unlike unregistering, this does not wait for the reads. */
static void clear_registered(struct io_uring *ring)
{
	struct iovec none = { 0 };
	int fd = -1;

	CHECK(io_uring_register_buffers_update_tag(ring, 0, &none, NULL, 1) == 1);
	CHECK(io_uring_register_files_update(ring, 0, &fd, 1) == 1);
}

/* Whatever frees the last target's blocks must wait until the drive has read them. */
static void free_blocks(struct batch *b)
{
	char path[32];
	int fd;

	sprintf(path, "/proc/self/fd/%d", targets[nr_targets - 1]);
	fd = open(path, O_WRONLY);

	if (doing("truncate"))
		CHECK(!ftruncate(fd, 0));
	else if (doing("punch"))
		CHECK(!fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, opt.size));
	else
		CHECK(!ioctl(fd, FICLONE, open(opt.args[2], O_RDONLY)));

	for (unsigned int last = nr_targets - 1, i = last; i < b->nr; i += nr_targets)
		if (*(uint64_t *)b->segs[i].buffer != opt.base + last * opt.stride + b->segs[i].offset)
			errx(1, "blocks were freed under a read");
}

/* abandon TARGET ACTION [FILE]: submit --count reads, then do it. */
void cmd_abandon(void)
{
	size_t size = (opt.count + 1) * PAGE;
	char *memory = map_memory(size), *array = map_memory(PAGE);
	static struct batch batch;
	struct batch *b = &batch;
	struct queue q;

	queue_open(&q, open_target(), memory, size);
	batch_reset(b, memory);
	b->segs = (struct segment *)array;
	batch_add_blocks(b, opt.count);
	queue_submit(&q, b);
	CHECK(b->pending);

	if (doing("kill")) {
		raise(SIGKILL);
	} else if (doing("destroy")) {
		if (q.aio)
			CHECK(!syscall(SYS_io_destroy, q.ctx));
		else
			io_uring_queue_exit(&q.ring);
	} else if (doing("munmap")) {
		replace_memory(memory, size);
		if (!q.merged)
			replace_memory(array, PAGE);
		CHECK(queue_wait(&q)->res == (int)opt.count);
		for (size_t i = 0; i < size; i++)
			CHECK(!memory[i]);
		for (size_t i = 0; i < PAGE; i++)
			CHECK(q.merged || !array[i]);
	} else {
		if (doing("truncate") || doing("punch") || doing("reflink"))
			free_blocks(b);
		else if (doing("unregister"))
			CHECK(!io_uring_unregister_buffers(&q.ring) &&
			      !io_uring_unregister_files(&q.ring));
		else if (doing("update"))
			clear_registered(&q.ring);
		else
			CHECK(doing("close"));
		close(q.fd);
		batch_verify(queue_wait(&q), -1);
		CHECK(b->res == (int)opt.count);
	}
	puts("true");
}

/*
 * redirty TARGET FILE: read into a shared mapping of FILE, which is written back
 * while the reads are in flight. The data must still reach the file's drive.
 */
void cmd_redirty(void)
{
	size_t size = (opt.count + 1) * PAGE;
	int fd = open(opt.args[1], O_RDWR | O_CREAT | O_TRUNC, 0600);
	char *memory, *copy = map_memory(size);
	static struct batch b;
	struct queue q;

	CHECK(fd >= 0 && !ftruncate(fd, size));
	memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	CHECK(memory != MAP_FAILED);
	queue_open(&q, open_target(), NULL, 0);
	batch_reset(&b, memory);
	batch_add_blocks(&b, opt.count);
	queue_submit(&q, &b);
	CHECK(!fsync(fd));
	batch_verify(queue_wait(&q), q.fd);

	/* As for any direct read, a worker dirties the pages a moment later. */
	CHECK(!fcntl(fd, F_SETFL, O_DIRECT));
	for (int tries = 0; memcmp(copy, memory, size); tries++) {
		if (tries == 200)
			errx(1, "data read into a mapped file was never written back");
		usleep(20000);
		CHECK(pread(fd, copy, size, 0) == (ssize_t)size);
	}
	puts("true");
}
