// SPDX-License-Identifier: MIT
/* The files or devices: opening them, and checking what was read. */
#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "reads.h"

static bool is_nvme_generic(const struct stat *st)
{
	char link[64], class[256] = "";

	snprintf(link, sizeof(link), "/sys/dev/char/%u:%u/subsystem",
		 major(st->st_rdev), minor(st->st_rdev));
	return S_ISCHR(st->st_mode) && readlink(link, class, sizeof(class) - 1) > 0 &&
	       strstr(class, "/nvme-generic");
}

/* Before opening: a FIFO would block, and some devices act when opened. */
mode_t check_type(const char *path)
{
	struct stat st;

	if (stat(path, &st))
		die(STATUS_REFUSED,
		    "Check the path. 'reads --fill --size BYTES PATH' creates a file.",
		    "cannot open %s: %s", path, strerror(errno));
	if (!S_ISREG(st.st_mode) && !S_ISBLK(st.st_mode) && !is_nvme_generic(&st))
		die(STATUS_REFUSED, "Name a regular file or block device.",
		    "%s is neither a regular file nor a block device", path);
	return st.st_mode;
}

struct hitchhike_geometry geometry_of(const struct target *target)
{
	struct hitchhike_geometry geometry;
	struct hitchhike_error error;

	if (hitchhike_get_geometry(target->fd, &geometry, &error))
		die(STATUS_REFUSED, error.remedy, "%s: %s", target->path, error.cause);
	return geometry;
}

void check_fits(const struct config *c, const char *path, uint64_t size)
{
	if (c->size > size)
		die(STATUS_REFUSED, "Lower --size, or leave it out.",
		    "--size is %" PRIu64 " bytes, and %s has only %" PRIu64,
		    c->size, path, size);
}

void open_target(struct target *target, bool to_write)
{
	mode_t type = check_type(target->path);
	/* A generic device has no cache to bypass, and refuses the flag. */
	int flags = S_ISCHR(type) ? 0 : O_DIRECT;

	/* The kernel refuses O_EXCL on a device that is mounted or claimed. */
	if (to_write)
		flags |= O_RDWR | (S_ISBLK(type) ? O_EXCL : 0);
	target->fd = open(target->path, flags);
	if (target->fd < 0)
		die(STATUS_REFUSED,
		    errno == EINVAL ? "Use a file system that supports O_DIRECT." :
		    errno == EBUSY  ? "It is in use: choose another." :
				      "Check its permissions.",
		    "cannot open %s: %s", target->path, strerror(errno));
}

/* Also settles config->size. */
void open_targets(struct config *c)
{
	uint64_t least = UINT64_MAX;

	for (struct target *t = c->targets; t < c->targets + c->target_count; t++) {
		uint64_t size;

		open_target(t, writes(c));
		size = geometry_of(t).size;
		check_fits(c, t->path, size);
		if (c->size)
			size = c->size;
		if (size < c->bs)
			die(STATUS_REFUSED, "Lower --bs, or use a larger target.",
			    "%" PRIu64 " bytes of %s do not hold one read of %" PRIu64,
			    size, t->path, c->bs);
		if (c->verify == VERIFY_PREAD && S_ISCHR(check_type(t->path)))
			die(STATUS_REFUSED, "Name the drive's block device, or use '--verify stamp'.",
			    "%s takes no ordinary reads to verify against", t->path);
		if (size < least)
			least = size;
	}
	c->size = least;
}

/* Unrolled, to keep ahead of the fastest drives. bytes is a multiple of 64. */
void stamp(uint64_t *words, size_t bytes, uint64_t offset)
{
	for (size_t line = 0; line < bytes / 64; line++, words += 8, offset += 64)
#pragma GCC unroll 8
		for (size_t i = 0; i < 8; i++)
			words[i] = htole64(offset + 8 * i);
}

/* So that a read which moves no data cannot pass on what the buffer held. */
void poison_block(const struct config *c, void *block)
{
	memset(block, 0xa5, c->bs);
}

void verify_block(const struct config *c, const struct target *target,
		  const void *block, uint64_t offset, void *scratch)
{
	const unsigned char *found = block, *expected = scratch;
	size_t i = 0;

	if (c->verify == VERIFY_STAMP)
		stamp(scratch, c->bs, offset);
	else if (pread(target->fd, scratch, c->bs, offset) != (ssize_t)c->bs)
		die(STATUS_FAILED, "See the kernel log.",
		    "%s: the ordinary read at offset %" PRIu64 " failed", target->path,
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
	    target->path, offset, i, found[i], expected[i]);
}
