// SPDX-License-Identifier: GPL-2.0-only
/* Making and changing the things that are read. */
#include <linux/dm-ioctl.h>
#include <linux/fs.h>
#include <sys/ioctl.h>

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

/* fill FILE OFFSET:LENGTH... */
void cmd_fill(void)
{
	int fd = open_to_write(opt.args[0]);

	for (char **arg = opt.args + 1; *arg; arg++) {
		uint64_t offset, length;

		CHECK(sscanf(*arg, "%lu:%lu", &offset, &length) == 2);
		write_stamps(fd, opt.base, offset, length);
	}
	puts("true");
}

/* fragment FILE: cut a page out after every --length bytes, which ends an extent. */
void cmd_fragment(void)
{
	int fd = open_to_write(opt.args[0]);

	for (off_t at = opt.length; at + 2 * PAGE < lseek(fd, 0, SEEK_END); at += opt.length)
		CHECK(!fallocate(fd, FALLOC_FL_COLLAPSE_RANGE, at, PAGE));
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
			CHECK(!fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, from,
					 opt.size - from));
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

/* dm-linear DEVICE: map --size bytes of it, from byte --base on, as /dev/dm-0. */
void cmd_dm_linear(void)
{
	int control = open("/dev/mapper/control", O_RDWR);
	const unsigned long steps[] = { DM_DEV_CREATE, DM_TABLE_LOAD, DM_DEV_SUSPEND };

	for (size_t i = 0; i < ARRAY_SIZE(steps); i++) {
		struct {
			struct dm_ioctl head;
			struct dm_target_spec target;
			char parameters[128];
		} request = {
			.head = {
				.version = { DM_VERSION_MAJOR }, .name = "linear",
				.data_size = sizeof(request), .data_start = sizeof(request.head),
				.target_count = steps[i] == DM_TABLE_LOAD,
			},
			.target = { .length = opt.size / 512, .target_type = "linear" },
		};

		snprintf(request.parameters, sizeof(request.parameters), "%s %lu", opt.args[0],
			 opt.base / 512);
		CHECK(!ioctl(control, steps[i], &request));
	}
	puts("true");
}
