// SPDX-License-Identifier: MIT
/* Whether a file suits a backend. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "backend.h"

int hh_check_file(int fd, struct hitchhike_error *error)
{
	const char *remedy = "Pass an open regular file or block device.";
	struct stat st;

	if (fstat(fd, &st))
		return hh_fail(error, errno, remedy, "file descriptor %d: %s",
			       fd, strerror(errno));
	if (!S_ISREG(st.st_mode) && !S_ISBLK(st.st_mode))
		return hh_fail(error, EINVAL, remedy,
			       "the target is neither a regular file nor a block device");
	return 0;
}

/* The first character of a drive's queue/io_poll, or EOF if sysfs has none. */
static int read_io_poll(dev_t device)
{
	/* A partition's queue is in its parent's directory. */
	static const char *const places[] = { "queue", "../queue" };

	for (size_t i = 0; i < sizeof(places) / sizeof(*places); i++) {
		char path[96];
		FILE *file;
		int value;

		snprintf(path, sizeof(path), "/sys/dev/block/%u:%u/%s/io_poll",
			 major(device), minor(device), places[i]);
		file = fopen(path, "re");
		if (!file)
			continue;
		value = fgetc(file);
		fclose(file);
		return value;
	}
	return EOF;
}

/*
 * The kernel accepts a polling ring on a drive without poll queues and then
 * takes interrupts as usual, so a benchmark would carry the wrong name.
 */
int hh_check_pollable(const struct hitchhike_queue *q, int fd,
		      struct hitchhike_error *error)
{
	struct stat st;

	if (!(fcntl(fd, F_GETFL) & O_DIRECT))
		return hh_fail(error, EOPNOTSUPP, "Open the file with O_DIRECT.",
			       "%s cannot poll for buffered I/O",
			       q->backend->name);
	if (fstat(fd, &st) ||
	    read_io_poll(S_ISBLK(st.st_mode) ? st.st_rdev : st.st_dev) != '1')
		return hh_fail(error, EOPNOTSUPP,
			       "Use an NVMe drive and boot with nvme.poll_queues=1, or choose a backend that does not poll.",
			       "%s needs poll queues, and sysfs shows none for this drive",
			       q->backend->name);
	return 0;
}
