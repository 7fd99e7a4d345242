// SPDX-License-Identifier: MIT
#include <dlfcn.h>
#include <liburing.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "real.h"

struct real real;
__thread bool inside;

static __thread int outer_errno, outer_cancel_state;

void find_real(void)
{
#define FIND(name) real.name = dlsym(RTLD_NEXT, #name);
	EACH_REAL(FIND)
}

void go_inside(void)
{
	inside = true;
	atomic_signal_fence(memory_order_seq_cst);
	outer_errno = errno;
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &outer_cancel_state);
}

void go_outside(void)
{
	errno = outer_errno;
	pthread_setcancelstate(outer_cancel_state, NULL);
	atomic_signal_fence(memory_order_seq_cst);
	inside = false;
	atomic_signal_fence(memory_order_seq_cst);
	if (__builtin_expect(signals_put_off, false))
		take_signals();
}

/* What libhitchhike's send() is linked to. Ours would take it for a signal handler's. */
__attribute__((used)) ssize_t __wrap_send(int socket, const void *bytes, size_t size, int flags)
{
	return REAL(syscall)(SYS_sendto, socket, bytes, size, flags, NULL, 0);
}

/*
 * What closes a ring, as after a try on a stock kernel. Some time later the kernel would free it,
 * and interrupt the program's thread to do so. So it stays registered, and goes with that thread.
 */
__attribute__((used)) void __wrap_io_uring_queue_exit(struct io_uring *ring)
{
	munmap(ring->sq.sqes, ring->sq.ring_entries * sizeof(*ring->sq.sqes));
	munmap(ring->sq.ring_ptr, ring->sq.ring_sz); /* Both queues lie in it. */
	if (ring->ring_fd >= 0)
		REAL(close)(ring->ring_fd);
}
