// SPDX-License-Identifier: MIT
/* --fill: writing the stamps. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "new_file.h"
#include "reads.h"

#define CHUNK (1 << 20)
#define CHUNKS_IN_FLIGHT 8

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
	if (S_ISREG(type))
		lock_file(fd, path);
	return fd;
}

/* Wait for one write, and return its request to be used again. */
static struct hitchhike_request *finish_one(const struct target *target,
					    struct hitchhike_queue *queue)
{
	struct hitchhike_completion done;
	int ret = hitchhike_reap(queue, &done, 1, 1);
	struct hitchhike_request *request;

	if (ret < 0)
		die(STATUS_FAILED, CHECK_THE_DRIVE, "%s: %s", target->path, strerror(-ret));
	request = (struct hitchhike_request *)(uintptr_t)done.tag;
	if (done.result != (int32_t)request->length)
		fail_transfer(target->path, "write", request->offset, done.result);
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

		if (length > end - offset)
			length = end - offset;
		stamp((uint64_t *)chunk, CHUNK, offset - skip);
		write_at(target->fd, target->path, chunk + skip, length, offset);
		offset += length;
	}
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
	flush_file(target.fd, path);
	close(target.fd);
}

static void fill_new_file(const struct config *c, const char *path)
{
	struct new_file *file = new_file_open(path, false);
	struct target target = { path, new_file_fd(file) };

	if (!c->size)
		die(STATUS_REFUSED, "Add --size.", "%s needs a size", path);
	if (c->extents)
		split_file(&target, c->size, c->extents);
	write_cached(&target, 0, c->size);
	if (c->extents) {
		flush_file(target.fd, path);
		check_extents(&target, c->size, c->extents);
	}
	new_file_publish(file);
	new_file_close(file);
}

/* What lies beyond --size is kept, as on a drive. */
static void copy_rest(const struct target *old, const struct target *target, off_t offset)
{
	ssize_t copied;

	lseek(target->fd, offset, SEEK_SET);
	while ((copied = sendfile(target->fd, old->fd, &offset, 1 << 30)))
		if (copied < 0)
			fail_transfer(target->path, "write", offset, -errno);
}

static void replace_file(const struct config *c, const char *path)
{
	/* A link says which drive the file is to be on. */
	char *real = realpath(path, NULL);
	struct new_file *file = new_file_open(real ? real : path, true);
	struct target old = { path, open_to_overwrite(path) };
	struct target target = { path, new_file_fd(file) };
	uint64_t size = c->size ? c->size : geometry_of(&old).size;

	write_cached(&target, 0, size);
	copy_rest(&old, &target, size);
	new_file_publish(file);
	new_file_close(file);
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
