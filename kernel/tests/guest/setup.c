// SPDX-License-Identifier: GPL-2.0-only
/* Making and changing the things that are read. */
#include <linux/fiemap.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include "hht.h"

static void write_stamps(int fd, uint64_t base, uint64_t offset, uint64_t length)
{
	static char buffer[256 << 10] __attribute__((aligned(PAGE)));

	while (length) {
		size_t n = length < sizeof(buffer) ? length : sizeof(buffer);

		stamp(buffer, base + offset, n);
		CHECK(pwrite(fd, buffer, n, offset) == (ssize_t)n);
		offset += n;
		length -= n;
	}
}

static int open_to_write(const char *path)
{
	int fd = open(path, O_RDWR | O_CREAT | (opt.buffered ? 0 : O_DIRECT), 0644);

	CHECK(fd >= 0);
	return fd;
}

/* COMMAND FILE OFFSET:LENGTH... */
static void for_each_range(void (*change)(int fd, uint64_t offset, uint64_t length))
{
	int fd = open_to_write(opt.args[0]);

	for (char **arg = opt.args + 1; *arg; arg++) {
		uint64_t offset, length;

		CHECK(sscanf(*arg, "%lu:%lu", &offset, &length) == 2);
		change(fd, offset, length);
	}
	puts("true");
}

static void fill(int fd, uint64_t offset, uint64_t length)
{
	write_stamps(fd, opt.base, offset, length);
}

static void punch(int fd, uint64_t offset, uint64_t length)
{
	CHECK(!fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, offset, length));
}

static void unwrite(int fd, uint64_t offset, uint64_t length)
{
	punch(fd, offset, length);
	CHECK(!fallocate(fd, 0, offset, length));
}

void cmd_fill(void)
{
	for_each_range(fill);
}

void cmd_punch(void)
{
	for_each_range(punch);
}

void cmd_unwrite(void)
{
	for_each_range(unwrite);
}

/*
 * scatter FILE: write --size bytes in extents of --length, and print how many there
 * are. A page is cut out before each, since allocators see through gentler ways.
 */
void cmd_scatter(void)
{
	struct fiemap map = { .fm_length = FIEMAP_MAX_OFFSET };
	int fd = open_to_write(opt.args[0]);

	for (uint64_t at = 0; at < opt.size; at += opt.length) {
		CHECK(!fallocate(fd, 0, at, PAGE + opt.length));
		CHECK(!fallocate(fd, FALLOC_FL_COLLAPSE_RANGE, at, PAGE));
	}
	fill(fd, 0, opt.size);
	CHECK(!fsync(fd) && !ioctl(fd, FS_IOC_FIEMAP, &map));
	printf("%u\n", map.fm_mapped_extents);
}

/* fragment FILE: cut a page out after every --length bytes, which ends an extent. */
void cmd_fragment(void)
{
	int fd = open_to_write(opt.args[0]);

	for (off_t at = opt.length; at + 2 * PAGE < lseek(fd, 0, SEEK_END); at += opt.length)
		CHECK(!fallocate(fd, FALLOC_FL_COLLAPSE_RANGE, at, PAGE));
	puts("true");
}

/* EXT4_IOC_MOVE_EXT */
struct move_extent {
	uint32_t reserved, donor_fd;
	uint64_t start, donor_start, length, moved;
};

/* XFS_IOC_SWAPEXT */
struct swap_extents {
	int64_t version, fd, donor_fd, offset, length;
	char unused[72];
	struct timespec mtime, ctime;
	char more_unused[48];
};

static bool swap_extents(int fd, int donor)
{
	struct swap_extents swap = { .fd = fd, .donor_fd = donor };
	struct stat status;

	CHECK(!fstat(fd, &status));
	swap.length = status.st_size;
	swap.mtime = status.st_mtim;
	swap.ctime = status.st_ctim;
	return !ioctl(fd, _IOWR('X', 109, struct swap_extents), &swap);
}

/* defragment FILE DONOR: move the data of FILE to new blocks, and overwrite the old ones. */
void cmd_defragment(void)
{
	int fd = open_to_write(opt.args[0]), donor = open_to_write(opt.args[1]);
	uint64_t size = lseek(fd, 0, SEEK_END);
	struct move_extent move = { .donor_fd = donor, .length = size / PAGE };

	CHECK(!ftruncate(donor, 0));
	write_stamps(donor, opt.base, 0, size);
	CHECK(!ioctl(fd, _IOWR('f', 15, struct move_extent), &move) ||
	      (errno == ENOTTY && swap_extents(fd, donor)));
	CHECK(!fsync(fd));
	write_stamps(donor, ~opt.base, 0, size);
	puts("true");
}

/*
 * churn FILE TWIN NEIGHBOUR: --batches times, take blocks away from FILE, and
 * have NEIGHBOUR write over whatever is free. TWIN has the same stamps as FILE.
 */
void cmd_churn(void)
{
	int fd = open_to_write(opt.args[0]), twin = open_to_write(opt.args[1]);
	int neighbour = open_to_write(opt.args[2]);
	unsigned int clones = 0;

	for (uint64_t round = 0; round < opt.batches; round++) {
		uint64_t from = PAGE * random_below(opt.size / PAGE / 2);

		if (round % 3 == 0)
			CHECK(!ftruncate(fd, from));
		else if (round % 3 == 1)
			punch(fd, from, opt.size - from);
		else if (!ioctl(fd, FICLONE, twin))
			clones++;
		else
			CHECK(errno == EOPNOTSUPP);

		/* Freed blocks are handed out again only after a commit. */
		CHECK(!fsync(fd));
		write_stamps(neighbour, ~opt.base, 0, opt.size);
		write_stamps(fd, opt.base, from, opt.size - from);
		CHECK(!ftruncate(neighbour, 0) && !fsync(neighbour));
		usleep(100000);
	}
	printf("%u\n", clones);
}

/*
 * perforate FILE NEIGHBOUR: --batches times, punch --length bytes out of FILE, have
 * NEIGHBOUR take as much, and write them again.
 */
void cmd_perforate(void)
{
	int fd = open_to_write(opt.args[0]), neighbour = open_to_write(opt.args[1]);

	for (uint64_t round = 0; round < opt.batches; round++) {
		uint64_t at = PAGE * random_below((opt.size - opt.length) / PAGE);

		punch(fd, at, opt.length);
		CHECK(!fsync(fd));
		write_stamps(neighbour, ~opt.base, round * opt.length, opt.length);
		fill(fd, at, opt.length);
	}
	puts("true");
}
