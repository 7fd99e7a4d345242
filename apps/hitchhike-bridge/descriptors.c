// SPDX-License-Identifier: MIT
#include <sys/resource.h>

#include "descriptors.h"

#define ROOMY_TABLE 16384

struct descriptor descriptors[MOST_DESCRIPTORS];
/* A birth of zero means that it is shared. */
atomic_uint forks = 1, highest_descriptor, urgent_sockets;
atomic_int descriptor_limit;

void note_descriptor_limit(void)
{
	struct rlimit limit = { 0 };

	getrlimit(RLIMIT_NOFILE, &limit);
	descriptor_limit = limit.rlim_cur < MOST_DESCRIPTORS ? limit.rlim_cur / 4 * 3 : MOST_DESCRIPTORS;
}

void grow_descriptor_table(int ours)
{
	int size = descriptor_limit < ROOMY_TABLE ? descriptor_limit : ROOMY_TABLE;

	close_ours(REAL(fcntl)(ours, F_DUPFD_CLOEXEC, size - 1));
}

void set_kind(int fd, enum kind kind)
{
	unsigned int highest = highest_descriptor;

	while ((unsigned int)fd > highest &&
	       !atomic_compare_exchange_weak(&highest_descriptor, &highest, fd))
		;
	descriptors[fd].kind = kind;
}

void forget(int fd)
{
	struct descriptor *d = &descriptors[fd];

	if (d->urgent && atomic_exchange(&d->urgent, false))
		urgent_sockets--;
	d->kind = UNTOUCHED;
}

void reserve(int fd, atomic_int *holder)
{
	if (!in_table(fd))
		return;
	descriptors[fd].holder = holder;
	set_kind(fd, OURS);
}

void keep(int fd, atomic_int *holder)
{
	*holder = fd;
	reserve(fd, holder);
}

void close_ours(int fd)
{
	if (fd < 0)
		return;
	if (in_table(fd))
		forget(fd);
	REAL(close)(fd);
}
