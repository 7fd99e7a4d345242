// SPDX-License-Identifier: MIT
/* The calls that make the descriptors which the bridge may serve. */
#include <netinet/in.h>
#include <string.h>

#include "lane.h"
#include "random.h"
#include "settings.h"
#include "sources.h"

static atomic_bool has_accepted;

/* The number's last file was closed in a way that we do not see. */
static OUT_OF_LINE void bury(int fd)
{
	struct stream *stream;

	if (descriptors[fd].kind == OURS && descriptors[fd].holder)
		*descriptors[fd].holder = -1;
	go_inside();
	stream = lock_stream(fd);
	if (stream) {
		struct lane *lane = stream->lane;

		discard_stream(stream);
		pthread_mutex_unlock(&lane->lock);
	}
	hold_lanes();
	drop_source(fd);
	let_lanes_go();
	forget(fd);
	go_outside();
}

/* Whether a call that has failed is worth making again, now that we hold nothing back. */
static OUT_OF_LINE bool made_room(void)
{
	if (errno != EMFILE || !lanes || inside)
		return false;
	go_inside();
	hold_lanes();
	drop_all_sources();
	let_lanes_go();
	go_outside();
	return true;
}

#define WITH_ROOM(call) ({ int made = (call); made < 0 && made_room() ? (call) : made; })

/* Returns NULL if it is to be left alone. */
static inline struct descriptor *newborn(int fd, unsigned int birth)
{
	if (!in_table(fd) || !settings.active || inside)
		return NULL;
	if (descriptors[fd].kind != UNTOUCHED)
		bury(fd);
	descriptors[fd].birth = birth;
	return &descriptors[fd];
}

static bool is_urgent(int socket)
{
	/* The port lies at the same place in both families. */
	struct sockaddr_in6 address = { 0 };
	socklen_t size = sizeof(address);

	return !getsockname(socket, (struct sockaddr *)&address, &size) &&
	       (address.sin6_family == AF_INET || address.sin6_family == AF_INET6) &&
	       ntohs(address.sin6_port) == settings.urgent_port;
}

static int accepted(int fd, unsigned int birth)
{
	struct descriptor *d = newborn(fd, birth);

	if (!d)
		return fd;
	d->credit = 0;
	d->epoll = -1;
	if (settings.urgent_port && is_urgent(fd)) {
		d->urgent = true;
		urgent_sockets++;
	}
	set_kind(fd, ACCEPTED);
	if (!has_accepted)
		has_accepted = true;
	return fd;
}

/* A program's own seccomp filter may allow this one alone. */
EXPORTED int accept(int listener, __SOCKADDR_ARG address, socklen_t *size)
{
	unsigned int birth = forks;

	return accepted(WITH_ROOM(REAL(accept)(listener, address, size)), birth);
}

EXPORTED int accept4(int listener, __SOCKADDR_ARG address, socklen_t *size, int flags)
{
	unsigned int birth = forks;

	return accepted(WITH_ROOM(REAL(accept4)(listener, address, size, flags)), birth);
}

EXPORTED int socket(int family, int type, int protocol)
{
	return WITH_ROOM(REAL(socket)(family, type, protocol));
}

/* Of all but the last part of an absolute path. */
static OUT_OF_LINE uint64_t hash_folder(const char *path)
{
	size_t left = strrchr(path, '/') - path;
	uint64_t hash = left, word = 0;

	for (; left >= sizeof(word); left -= sizeof(word), path += sizeof(word)) {
		memcpy(&word, path, sizeof(word));
		hash = random_mix(hash ^ word);
	}
	while (left--)
		word = word << 8 | (unsigned char)path[left];
	return random_mix(hash ^ word ^ RANDOM_STEP);
}

static int open_file(int folder, const char *path, int flags, mode_t mode)
{
	unsigned int birth = forks;
	int fd = WITH_ROOM(REAL(openat)(folder, path, flags, mode));
	struct descriptor *d = newborn(fd, birth);
	bool absolute;

	if (!d)
		return fd;
	d->flags = flags;
	d->opened++;
	/* Asking the kernel where a file lies costs half as much as opening it. */
	absolute = *path == '/' && (has_accepted || flags & O_DIRECT);
	if (absolute && !strncmp(path, settings.files, settings.files_length)) {
		set_kind(fd, WITHIN);
	} else {
		d->folder = absolute ? hash_folder(path) : 0;
		set_kind(fd, OPENED);
	}
	return fd;
}

static mode_t mode_among(int flags, va_list arguments)
{
	return flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(arguments, mode_t) : 0;
}

EXPORTED int open(const char *path, int flags, ...)
{
	va_list arguments;
	mode_t mode;

	va_start(arguments, flags);
	mode = mode_among(flags, arguments);
	va_end(arguments);
	return open_file(AT_FDCWD, path, flags, mode);
}
ALSO_NAMED(open, open64);

EXPORTED int openat(int folder, const char *path, int flags, ...)
{
	va_list arguments;
	mode_t mode;

	va_start(arguments, flags);
	mode = mode_among(flags, arguments);
	va_end(arguments);
	return open_file(folder, path, flags, mode);
}
ALSO_NAMED(openat, openat64);

/* What _FORTIFY_SOURCE makes of a call with no mode. */

EXPORTED int __open_2(const char *path, int flags)
{
	return open_file(AT_FDCWD, path, flags, 0);
}

EXPORTED int __open64_2(const char *path, int flags)
{
	return open_file(AT_FDCWD, path, flags, 0);
}

EXPORTED int __openat_2(int folder, const char *path, int flags)
{
	return open_file(folder, path, flags, 0);
}

EXPORTED int __openat64_2(int folder, const char *path, int flags)
{
	return open_file(folder, path, flags, 0);
}
