// SPDX-License-Identifier: MIT
/* --extents: laying a new file out in many pieces, and seeing that it came out so. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/fiemap.h>
#include <linux/fs.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "reads.h"

#define EXTENTS_A_CALL 512
#define REMEDY "Use ext4 or XFS with enough free space, or ask for fewer extents."

static _Noreturn void fail(const struct target *target, const char *what)
{
	die(STATUS_FAILED, REMEDY, "%s: cannot %s: %s", target->path, what, strerror(errno));
}

/*
 * Allocate a block too many between each two pieces, and cut those blocks out.
 * Neighbours in the file are then apart on the drive, whatever the allocator
 * prefers. From the front, so that each cut moves only the few extents behind it.
 */
void split_file(const struct target *target, uint64_t size, uint64_t extents)
{
	struct statvfs fs;
	uint64_t block, blocks;

	if (fstatvfs(target->fd, &fs))
		fail(target, "find its block size");
	block = fs.f_bsize;
	blocks = size / block;
	if (extents > blocks)
		die(STATUS_REFUSED, "Ask for fewer extents, or a larger size.",
		    "%s would have %" PRIu64 " blocks, too few for %" PRIu64 " extents",
		    target->path, blocks, extents);
	if (fallocate(target->fd, 0, 0, size + (extents - 1) * block))
		fail(target, "allocate it");
	for (uint64_t i = 1; i < extents; i++) {
		uint64_t first = blocks / extents * i + blocks % extents * i / extents;

		if (fallocate(target->fd, FALLOC_FL_COLLAPSE_RANGE, first * block, block))
			fail(target, "split it into extents");
	}
}

void check_extents(const struct target *target, uint64_t size, uint64_t extents)
{
	struct fiemap *map = allocate(sizeof(*map) + EXTENTS_A_CALL * sizeof(*map->fm_extents));
	uint64_t written = 0, found = 0, before;

	do {
		before = written;
		*map = (struct fiemap){
			.fm_start = written,
			.fm_length = size - written,
			.fm_flags = FIEMAP_FLAG_SYNC,
			.fm_extent_count = EXTENTS_A_CALL,
		};
		if (ioctl(target->fd, FS_IOC_FIEMAP, map))
			fail(target, "list its extents");
		for (unsigned int i = 0; i < map->fm_mapped_extents; i++) {
			const struct fiemap_extent *extent = &map->fm_extents[i];

			if (extent->fe_logical != written || (extent->fe_flags & ~FIEMAP_EXTENT_LAST))
				break;
			written += extent->fe_length;
			found++;
		}
	} while (written > before && written < size);
	if (written >= size && found >= extents)
		return;
	if (written < size)
		die(STATUS_FAILED, REMEDY, "%s has no plain, written extent at offset %" PRIu64,
		    target->path, written);
	die(STATUS_FAILED, REMEDY, "%s came out with %" PRIu64 " extents, not %" PRIu64,
	    target->path, found, extents);
}
