// SPDX-License-Identifier: MIT
/* --fill: writing the stamps. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "new_file.h"
#include "reads.h"

#define CHUNK (1 << 20)
#define CHUNKS_IN_FLIGHT 8
#define REMEDY "Check the free space and the kernel log."

static struct new_file *begin_file(const char *path, bool replace)
{
	struct new_file *file;
	int ret = new_file_open(&file, path, replace);

	if (ret == -EEXIST)
		die(STATUS_REFUSED, "Add --overwrite to destroy what it holds.",
		    "%s exists", path);
	if (ret == -EBUSY)
		die(STATUS_REFUSED, "Wait for it, or stop it.",
		    "another process is writing %s", path);
	if (ret)
		die(STATUS_REFUSED, "Check the directory and its permissions.",
		    "cannot create %s: %s", path, strerror(-ret));
	return file;
}

static int open_to_overwrite(const char *path)
{
	mode_t type = check_type(path);
	int fd;

	if (S_ISCHR(type))
		die(STATUS_REFUSED, "Name the drive's block device.",
		    "cannot tell whether %s is in use", path);
	/* The kernel refuses O_EXCL on a device that is mounted or claimed. */
	fd = open(path, S_ISBLK(type) ? O_WRONLY | O_EXCL : O_RDWR);
	if (fd < 0)
		die(STATUS_REFUSED,
		    errno == EBUSY ? "It is in use: choose another." :
				     "Check its permissions.",
		    "cannot write to %s: %s", path, strerror(errno));
	/* Not a device's lock, which udev takes whenever it looks at one. */
	if (S_ISREG(type) && flock(fd, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK)
		die(STATUS_REFUSED, "Wait for the program that has it, or choose another.",
		    "%s is in use", path);
	return fd;
}

static _Noreturn void fail_write(const struct target *target, uint64_t offset, int code)
{
	die(STATUS_FAILED, REMEDY, "%s: write at offset %" PRIu64 " failed: %s",
	    target->path, offset, strerror(code));
}

/* Wait for one write, and return its request to be used again. */
static struct hitchhike_request *finish_one(const struct target *target,
					    struct hitchhike_queue *queue)
{
	struct hitchhike_completion done;
	int ret = hitchhike_reap(queue, &done, 1, 1);
	struct hitchhike_request *request;

	if (ret < 0)
		die(STATUS_FAILED, REMEDY, "%s: %s", target->path, strerror(-ret));
	request = (struct hitchhike_request *)(uintptr_t)done.tag;
	if (done.result != (int32_t)request->length)
		fail_write(target, request->offset, done.result < 0 ? -done.result : ENOSPC);
	return request;
}

/*
 * A drive's whole blocks go round the page cache, several chunks at a time. The
 * pool works on every kernel, and pins pages while this thread stamps.
 */
static void write_direct(const struct target *target, uint64_t end)
{
	struct hitchhike_options options = { .backend = "threads", .depth = CHUNKS_IN_FLIGHT };
	struct hitchhike_request requests[CHUNKS_IN_FLIGHT];
	int flags = fcntl(target->fd, F_GETFL);
	struct hitchhike_queue *queue;
	struct hitchhike_error error;

	fcntl(target->fd, F_SETFL, flags | O_DIRECT);
	if (hitchhike_open(&queue, target->fd, &options, &error))
		die(STATUS_REFUSED, error.remedy, "%s", error.cause);
	for (uint64_t offset = 0; offset < end; offset += CHUNK) {
		struct hitchhike_request *r;

		if (offset / CHUNK < CHUNKS_IN_FLIGHT) {
			r = &requests[offset / CHUNK];
			*r = (struct hitchhike_request){ .buffer = allocate(CHUNK), .tag = (uintptr_t)r };
		} else {
			r = finish_one(target, queue);
		}
		r->offset = offset;
		r->length = end - offset < CHUNK ? end - offset : CHUNK;
		stamp(r->buffer, r->length, offset);
		hitchhike_write(queue, 0, r, 1);
	}
	while (hitchhike_pending(queue))
		finish_one(target, queue);
	hitchhike_close(queue);
	fcntl(target->fd, F_SETFL, flags);
}

/* A file goes through the cache, where delayed allocation gives it the fewest extents. */
static void write_cached(const struct target *target, uint64_t offset, uint64_t end)
{
	char *chunk = allocate(CHUNK);

	while (offset < end) {
		size_t skip = offset % CHUNK, length = CHUNK - skip;
		ssize_t written;

		if (length > end - offset)
			length = end - offset;
		stamp((uint64_t *)chunk, CHUNK, offset - skip);
		written = pwrite(target->fd, chunk + skip, length, offset);
		if (written <= 0)
			fail_write(target, offset, written ? errno : ENOSPC);
		offset += written;
	}
}

static void flush(const struct target *target)
{
	if (fsync(target->fd))
		die(STATUS_FAILED, REMEDY, "%s: flush failed: %s", target->path, strerror(errno));
	/* Cached pages would make the first direct reads dearer. */
	posix_fadvise(target->fd, 0, 0, POSIX_FADV_DONTNEED);
}

static void publish(struct new_file *file, const char *path)
{
	int ret = new_file_publish(file);

	if (ret == -EEXIST)
		die(STATUS_REFUSED, "Choose another name.",
		    "another process has written %s meanwhile", path);
	if (ret)
		die(STATUS_FAILED, REMEDY, "cannot store %s: %s", path, strerror(-ret));
	new_file_close(file);
}

static void fill_drive(const struct config *c, const char *path)
{
	struct target target = { path, open_to_overwrite(path) };
	struct hitchhike_geometry geometry = geometry_of(&target);
	uint64_t size = c->size ? c->size : geometry.size;
	uint64_t direct = size - size % geometry.block_size;

	check_fits(c, path, geometry.size);
	write_direct(&target, direct);
	write_cached(&target, direct, size);
	flush(&target);
	close(target.fd);
}

static void fill_new_file(const struct config *c, const char *path)
{
	struct target target = { path, -1 };
	struct new_file *file;

	if (!access(path, F_OK))
		die(STATUS_REFUSED, "Add --overwrite to destroy what it holds.",
		    "%s exists", path);
	if (!strncmp(path, "/dev/", 5) && strncmp(path, "/dev/shm/", 9))
		die(STATUS_REFUSED, "Check the device's name.",
		    "%s does not exist", path);
	if (!c->size)
		die(STATUS_REFUSED, "Add --size.", "%s needs a size", path);
	file = begin_file(path, false);
	target.fd = new_file_fd(file);
	if (c->extents)
		split_file(&target, c->size, c->extents);
	write_cached(&target, 0, c->size);
	flush(&target);
	if (c->extents)
		check_extents(&target, c->size, c->extents);
	publish(file, path);
}

/* What lies beyond --size is kept, as on a drive. */
static void copy_rest(const struct target *old, const struct target *target, off_t offset)
{
	ssize_t copied;

	lseek(target->fd, offset, SEEK_SET);
	while ((copied = sendfile(target->fd, old->fd, &offset, 1 << 30)))
		if (copied < 0)
			fail_write(target, offset, errno);
}

static void replace_file(const struct config *c, const char *path)
{
	/* A link says which drive the file is to be on. */
	char *real = realpath(path, NULL);
	struct new_file *file = begin_file(real ? real : path, true);
	struct target old = { path, open_to_overwrite(path) };
	struct target target = { path, new_file_fd(file) };
	uint64_t size = c->size ? c->size : geometry_of(&old).size;

	write_cached(&target, 0, size);
	copy_rest(&old, &target, size);
	flush(&target);
	publish(file, path);
	close(old.fd);
	free(real);
}

void fill_target(const struct config *c)
{
	const char *path = c->targets->path;

	if (!c->overwrite || access(path, F_OK))
		fill_new_file(c, path);
	else if (S_ISREG(check_type(path)))
		replace_file(c, path);
	else
		fill_drive(c, path);
}
