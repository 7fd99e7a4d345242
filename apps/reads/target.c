// SPDX-License-Identifier: MIT
/* The file or device: opening it, stamping it, and checking what was read. */
#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "reads.h"

#define FILL_CHUNK (1 << 20)

static uint64_t size_of(const char *path, int fd)
{
	off_t size = lseek(fd, 0, SEEK_END);

	if (size < 0)
		die(STATUS_REFUSED, "Name a regular file or block device.",
		    "%s has no size: %s", path, strerror(errno));
	return size;
}

/* Before opening: a FIFO would block, and some devices act when opened. */
static mode_t check_type(const char *path)
{
	struct stat st;

	if (stat(path, &st))
		die(STATUS_REFUSED,
		    "Check the path. 'reads --fill --size BYTES PATH' creates a file.",
		    "cannot open %s: %s", path, strerror(errno));
	if (!S_ISREG(st.st_mode) && !S_ISBLK(st.st_mode))
		die(STATUS_REFUSED, "Name a regular file or block device.",
		    "%s is neither a regular file nor a block device", path);
	return st.st_mode;
}

static void check_fits(const struct config *c, uint64_t size)
{
	if (c->size > size)
		die(STATUS_REFUSED, "Lower --size, or leave it out.",
		    "--size is %" PRIu64 " bytes, and %s has only %" PRIu64,
		    c->size, c->path, size);
}

/* Also settles config->size. */
int open_target(struct config *c)
{
	uint64_t size;
	int fd;

	check_type(c->path);
	fd = open(c->path, O_RDONLY | O_DIRECT);
	if (fd < 0)
		die(STATUS_REFUSED,
		    errno == EINVAL ? "Use a file system that supports O_DIRECT." :
				      "Check its permissions.",
		    "cannot open %s: %s", c->path, strerror(errno));
	size = size_of(c->path, fd);
	check_fits(c, size);
	if (!c->size)
		c->size = size;
	if (c->size < c->bs)
		die(STATUS_REFUSED, "Lower --bs, or use a larger target.",
		    "%" PRIu64 " bytes of %s do not hold one read of %" PRIu64,
		    c->size, c->path, c->bs);
	return fd;
}

static int create_file(const struct config *c)
{
	struct stat st;
	int fd;

	if (!lstat(c->path, &st))
		die(STATUS_REFUSED, "Add --overwrite to destroy what it holds.",
		    "%s exists", c->path);
	if (!strncmp(c->path, "/dev/", 5) && strncmp(c->path, "/dev/shm/", 9))
		die(STATUS_REFUSED, "Check the device's name.",
		    "%s does not exist", c->path);
	if (!c->size)
		die(STATUS_REFUSED, "Add --size.", "%s needs a size", c->path);
	fd = open(c->path, O_WRONLY | O_CREAT | O_EXCL, 0666);
	if (fd < 0)
		die(STATUS_REFUSED, "Check the directory and its permissions.",
		    "cannot create %s: %s", c->path, strerror(errno));
	return fd;
}

static int open_to_overwrite(const struct config *c)
{
	bool device = S_ISBLK(check_type(c->path));
	/* The kernel refuses O_EXCL on a device that is mounted or claimed. */
	int fd = open(c->path, O_WRONLY | (device ? O_EXCL : 0));

	if (fd < 0)
		die(STATUS_REFUSED,
		    errno == EBUSY ? "It is in use: choose another." :
				     "Check its permissions.",
		    "cannot write to %s: %s", c->path, strerror(errno));
	if (device)
		check_fits(c, size_of(c->path, fd));
	return fd;
}

static void stamp(uint64_t *words, size_t bytes, uint64_t offset)
{
	for (size_t i = 0; i < bytes / 8; i++)
		words[i] = htole64(offset + 8 * i);
}

void fill_target(const struct config *c)
{
	bool existing = c->overwrite && !access(c->path, F_OK);
	int fd = existing ? open_to_overwrite(c) : create_file(c);
	uint64_t size = c->size ? c->size : size_of(c->path, fd);
	const char *remedy = "Check the free space and the kernel log.";
	char *chunk = allocate(FILL_CHUNK);

	for (uint64_t offset = 0; offset < size;) {
		size_t skip = offset % FILL_CHUNK, length = FILL_CHUNK - skip;
		ssize_t written;

		if (length > size - offset)
			length = size - offset;
		stamp((uint64_t *)chunk, FILL_CHUNK, offset - skip);
		written = pwrite(fd, chunk + skip, length, offset);
		if (written <= 0)
			die(STATUS_FAILED, remedy,
			    "%s: write at offset %" PRIu64 " failed: %s", c->path,
			    offset, strerror(written ? errno : ENOSPC));
		offset += written;
	}
	if (fsync(fd))
		die(STATUS_FAILED, remedy, "%s: flush failed: %s", c->path,
		    strerror(errno));
	/* Cached pages would make the first direct reads dearer. */
	posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
	close(fd);
}

/* So that a read which moves no data cannot pass on what the buffer held. */
void poison_block(const struct config *c, void *block)
{
	memset(block, 0xa5, c->bs);
}

void verify_block(const struct config *c, int fd, const void *block,
		  uint64_t offset, void *scratch)
{
	const unsigned char *found = block, *expected = scratch;
	size_t i = 0;

	if (c->verify == VERIFY_STAMP)
		stamp(scratch, c->bs, offset);
	else if (pread(fd, scratch, c->bs, offset) != (ssize_t)c->bs)
		die(STATUS_FAILED, "See the kernel log.",
		    "%s: the ordinary read at offset %" PRIu64 " failed", c->path,
		    offset);
	if (!memcmp(found, expected, c->bs))
		return;
	while (found[i] == expected[i])
		i++;
	die(STATUS_FAILED,
	    c->verify == VERIFY_STAMP ?
		    "Unless 'reads --fill' was the last to write it, use '--verify pread'." :
		    "Make sure that nothing else writes to it.",
	    "%s: wrong data in the block at offset %" PRIu64
	    ": byte %zu is 0x%02x, not 0x%02x",
	    c->path, offset, i, found[i], expected[i]);
}
