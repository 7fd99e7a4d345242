// SPDX-License-Identifier: MIT
/*
 * The calls that close, copy or change a descriptor.
 *
 * A socket or file that is closed with bytes queued stays open under its number, as ours,
 * until those are sent.
 */
#include <netinet/tcp.h>
#include <sys/syscall.h>

#include "lane.h"
#include "settings.h"
#include "sources.h"

static void finish_socket(int fd)
{
	struct stream *stream = lock_stream(fd);
	struct lane *lane;

	if (!stream)
		return;
	lane = stream->lane;
	finish_stream(stream);
	pthread_mutex_unlock(&lane->lock);
}

void share(int fd)
{
	if (kind_of(fd) <= OURS)
		return;
	descriptors[fd].birth = 0;
	if (!descriptors[fd].lane || inside)
		return;
	go_inside();
	finish_socket(fd);
	go_outside();
}

static void close_shadow(int fd)
{
	if (in_table(fd) && descriptors[fd].shadow > 0)
		close_ours(atomic_exchange(&descriptors[fd].shadow, 0));
}

/* The number is about to be closed or replaced in a way that cannot be put off. */
static void let_go(int fd)
{
	struct descriptor *d;

	close_shadow(fd);
	if (kind_of(fd) == UNTOUCHED || inside)
		return;
	d = &descriptors[fd];
	go_inside();
	finish_socket(fd);
	if (d->source || d->kind == OURS) {
		hold_lanes();
		drop_source(fd);
		if (d->kind == OURS && d->holder)
			*d->holder = -1;
		let_lanes_go();
	}
	forget(fd);
	go_outside();
}

/* Returns whether it stays open for now. */
static OUT_OF_LINE bool put_off_closing(int fd)
{
	struct stream *stream = lock_stream(fd);
	struct lane *lane = stream ? stream->lane : own_lane;
	bool stays = stream;

	if (stream) {
		leave_epoll(fd);
		reserve(fd, NULL);
		stream->closes = true;
		/* Nothing may wait for a peer that the program has given up. */
		limit_unsent(fd, INT_MAX);
		/* The bytes fit, but a socket that is two thirds full does not say so. */
		if (!REAL(poll)(&(struct pollfd){ .fd = fd, .events = POLLOUT }, 1, 0))
			send_by_hand(stream);
	} else {
		stays = take_over(fd);
		if (!stays || !lane)
			return stays;
		pthread_mutex_lock(&lane->lock);
	}
	attend_if_due(lane);
	pthread_mutex_unlock(&lane->lock);
	return stays;
}

EXPORTED int close(int fd)
{
	enum kind kind = kind_of(fd);
	bool stays = false;

	if (kind == UNTOUCHED) {
		close_shadow(fd);
	} else if (kind == OURS) {
		return fail_with(EBADF);
	} else if (!descriptors[fd].lane && !descriptors[fd].source) {
		forget(fd);
	} else if (inside) {
		/* A signal handler cannot take the lock that its thread may hold. */
		return fail_with(EINTR);
	} else {
		go_inside();
		stays = put_off_closing(fd);
		go_outside();
	}
	return stays ? 0 : REAL(close)(fd);
}

EXPORTED int close_range(unsigned int first, unsigned int last, int flags)
{
	unsigned int from = first;

	if (flags & CLOSE_RANGE_CLOEXEC)
		return REAL(close_range)(first, last, flags);
	for (unsigned int fd = first; fd <= last && fd <= highest_descriptor; fd++)
		if (kind_of(fd) != OURS)
			let_go(fd);

	/* Only now, since sending may have opened more of ours. */
	for (unsigned int fd = first; fd <= last && fd <= highest_descriptor; fd++) {
		if (kind_of(fd) != OURS)
			continue;
		if (from < fd && REAL(close_range)(from, fd - 1, flags))
			return -1;
		from = fd + 1;
	}
	return from > last && first <= last ? 0 : REAL(close_range)(from, last, flags);
}

EXPORTED void closefrom(int first)
{
	if (close_range(first < 0 ? 0 : first, ~0U, 0))
		for (int fd = first, end = sysconf(_SC_OPEN_MAX); fd < end; fd++)
			close(fd);
}

/* libuv and others close this way, to avoid a cancellation point. */
EXPORTED long syscall(long number, ...)
{
	va_list arguments;
	long a[6];

	va_start(arguments, number);
	for (int i = 0; i < 6; i++)
		a[i] = va_arg(arguments, long);
	va_end(arguments);

	if (number == SYS_close && kind_of(a[0]) != UNTOUCHED)
		return close(a[0]);
	if (number == SYS_close_range)
		return close_range(a[0], a[1], a[2]);
	return REAL(syscall)(number, a[0], a[1], a[2], a[3], a[4], a[5]);
}

EXPORTED FILE *fdopen(int fd, const char *mode)
{
	let_go(fd);
	return REAL(fdopen)(fd, mode);
}

EXPORTED DIR *fdopendir(int fd)
{
	let_go(fd);
	return REAL(fdopendir)(fd);
}

EXPORTED int dup(int fd)
{
	share(fd);
	return REAL(dup)(fd);
}

static void before_replacing(int from, int to)
{
	if (from == to)
		return;
	share(from);
	let_go(to);
}

EXPORTED int dup2(int from, int to)
{
	before_replacing(from, to);
	return REAL(dup2)(from, to);
}

EXPORTED int dup3(int from, int to, int flags)
{
	before_replacing(from, to);
	return REAL(dup3)(from, to, flags);
}

static void before_locking(int fd)
{
	struct file_id id;

	if (!settings.active || inside || kind_of(fd) == WITHOUT)
		return;
	go_inside();
	if (note_lock(fd, &id)) {
		hold_lanes();
		leave_alone(id);
		let_lanes_go();
	}
	go_outside();
}

EXPORTED int fcntl(int fd, int command, ...)
{
	va_list arguments;
	void *argument;

	va_start(arguments, command);
	argument = va_arg(arguments, void *);
	va_end(arguments);

	if (command == F_DUPFD || command == F_DUPFD_CLOEXEC)
		share(fd);
	else if (command == F_SETLK || command == F_SETLKW || command == F_OFD_SETLK ||
		 command == F_OFD_SETLKW || command == F_SETLEASE)
		before_locking(fd);
	else if (command == F_SETFL && kind_of(fd) >= OPENED)
		descriptors[fd].flags ^= (descriptors[fd].flags ^ (intptr_t)argument) & O_DIRECT;
	return REAL(fcntl)(fd, command, argument);
}
ALSO_NAMED(fcntl, fcntl64);

EXPORTED int lockf(int fd, int command, off_t length)
{
	before_locking(fd);
	return REAL(lockf)(fd, command, length);
}
ALSO_NAMED(lockf, lockf64);

EXPORTED int flock(int fd, int operation)
{
	before_locking(fd);
	return REAL(flock)(fd, operation);
}

EXPORTED int shutdown(int fd, int how)
{
	struct stream *stream = NULL;

	if (kind_of(fd) > OURS && (how == SHUT_WR || how == SHUT_RDWR)) {
		/* The program's next write must fail. */
		descriptors[fd].birth = 0;
		if (inside)
			return descriptors[fd].lane ? fail_with(EINTR) : REAL(shutdown)(fd, how);
		go_inside();
		stream = lock_stream(fd);
		if (stream) {
			stream->shuts = true;
			pthread_mutex_unlock(&stream->lane->lock);
		}
		go_outside();
	}
	if (!stream)
		return REAL(shutdown)(fd, how);
	return how == SHUT_RDWR ? REAL(shutdown)(fd, SHUT_RD) : 0;
}

EXPORTED int setsockopt(int fd, int level, int name, const void *value, socklen_t size)
{
	/* What was written before must not be encrypted, and the bridge's credit is for plain TCP. */
	if (level == SOL_TCP && name == TCP_ULP)
		share(fd);
	if (level == SOL_SOCKET && (name == SO_SNDBUF || name == SO_SNDBUFFORCE) && in_table(fd))
		descriptors[fd].credit = 0;
	return REAL(setsockopt)(fd, level, name, value, size);
}
