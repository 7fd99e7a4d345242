/* SPDX-License-Identifier: MIT */
/*
 * What the bridge knows of each descriptor.
 *
 * It serves only those that it saw being made, by accept() and open(). Only of those can it
 * tell that no second descriptor leads to the same socket, and that it will see them closed.
 */
#pragma once

#include <stdatomic.h>

#include "real.h"

/* Higher ones are left alone. */
#define MOST_DESCRIPTORS (1 << 18)

enum kind {
	UNTOUCHED,
	OURS,	  /* to the program it is closed */
	ACCEPTED, /* not looked at yet */
	SOCKET,	  /* TCP, and not blocking */
	OPENED,	  /* not looked at yet */
	WITHIN,	  /* a file of --files */
	WITHOUT,  /* any other */
};

struct descriptor {
	_Atomic(enum kind) kind;
	/* `forks` as it was made. If that has changed, another process may have it too. */
	atomic_uint birth;

	/* A socket */
	_Atomic(struct lane *) lane; /* that has bytes queued for it, and whose lock guards those */
	struct stream *stream;
	atomic_uint credit; /* bytes that it is known to have room for */
	atomic_bool urgent;
	atomic_int epoll; /* or -1 */
	atomic_uint events;
	_Atomic uint64_t data;

	/* A file */
	atomic_int flags;
	atomic_uint opened; /* how often, under this number */
	_Atomic uint64_t folder; /* a hash of its path, or zero */
	_Atomic(struct source *) source;

	/* An epoll instance: another that has only its urgent sockets, if above zero. */
	atomic_int shadow;
	/* One of ours: what must become -1 if the program takes the number. */
	_Atomic(atomic_int *) holder;
};

extern __attribute__((visibility("hidden"))) struct descriptor descriptors[MOST_DESCRIPTORS];
extern __attribute__((visibility("hidden"))) atomic_uint forks, highest_descriptor, urgent_sockets;
extern __attribute__((visibility("hidden"))) __thread bool thread_uses_epoll;

static inline bool in_table(int fd)
{
	return (unsigned int)fd < MOST_DESCRIPTORS;
}

static inline enum kind kind_of(int fd)
{
	return in_table(fd) ? descriptors[fd].kind : UNTOUCHED;
}

static inline bool is_accepted(int fd)
{
	enum kind kind = kind_of(fd);

	return kind == SOCKET || kind == ACCEPTED;
}

static inline bool is_private(const struct descriptor *d)
{
	return d->birth == forks;
}

/* We keep descriptors open only below this. The rest of 'ulimit -n' is the program's. */
extern __attribute__((visibility("hidden"))) atomic_int descriptor_limit;
void note_descriptor_limit(void);
/* Once the watchdog shares the kernel's table, each growth of that stalls for milliseconds. */
void grow_descriptor_table(int ours);

void set_kind(int fd, enum kind kind);
/* It is about to be closed, or to be left alone. Nothing may be queued for it. */
void forget(int fd);

/* Mark a descriptor as ours. It may be -1, and holder NULL. */
void reserve(int fd, atomic_int *holder);
/* The same, and store it in holder. */
void keep(int fd, atomic_int *holder);
void close_ours(int fd);
