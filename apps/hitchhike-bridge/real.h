/* SPDX-License-Identifier: MIT */
/* The C library's functions that the bridge stands in front of. */
#pragma once

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/select.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

_Static_assert(sizeof(off_t) == sizeof(off64_t), "each function also stands for its twin with 64");

int __vdprintf_chk(int fd, int flag, const char *format, va_list arguments);

#define EACH_REAL(X)                                                                            \
	X(openat) X(accept) X(accept4) X(socket)                                                \
	X(close) X(close_range) X(dup) X(dup2) X(dup3) X(fcntl)                                 \
	X(fstat) X(lockf) X(flock) X(fdopen) X(fdopendir) X(shutdown) X(setsockopt) X(syscall)  \
	X(sendfile) X(write) X(writev) X(send) X(sendto) X(sendmsg) X(sendmmsg) X(splice)       \
	X(pwritev2) X(__vdprintf_chk) X(read) X(pread) X(recv)                                  \
	X(epoll_ctl) X(epoll_wait) X(epoll_pwait) X(epoll_pwait2) X(poll) X(ppoll) X(select)    \
	X(pselect) X(posix_spawn) X(posix_spawnp) X(system) X(popen) X(execve) X(execvpe)       \
	X(execveat) X(fexecve) X(_exit) X(fork) X(sigaction) X(signal)

#define POINTER_TO(name) __typeof__(name) *name;
struct real {
	EACH_REAL(POINTER_TO)
};

extern __attribute__((visibility("hidden"))) struct real real;
void find_real(void);

/* Another library's constructor may call before ours has run. */
#define REAL(name) (__builtin_expect(!real.name, false) ? find_real() : (void)0, real.name)

/* For what most calls never get to, so that they do not pay for its registers. */
#define OUT_OF_LINE __attribute__((noinline))
#define EXPORTED __attribute__((visibility("default")))
#define ALSO_NAMED(name, other) EXPORTED __typeof__(other) other __attribute__((alias(#name)))

/*
 * Set while this thread runs the bridge's own code, and may hold its locks. A call that
 * finds it set comes from libhitchhike, or from a signal handler that we could not put off.
 */
extern __attribute__((visibility("hidden"))) __thread bool inside;

/* Neither a cancellation nor a new errno gets out from between these two. They do not nest. */
void go_inside(void);
void go_outside(void);

/* signals.c */
extern __attribute__((visibility("hidden"))) __thread uint64_t signals_put_off;
void take_signals(void);
/* A handler may have interrupted malloc(), so nothing is queued, allocated or freed for it. */
extern __attribute__((visibility("hidden"))) __thread bool in_handler;

static inline int fail_with(int code)
{
	errno = code;
	return -1;
}
