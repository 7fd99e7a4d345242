// SPDX-License-Identifier: MIT
#include <liburing.h>
#include <limits.h>
#include <pthread.h>
#include <string.h>

#include "everything.h"
#include "report.h"
#include "sources.h"

#define SETUP (IORING_SETUP_SINGLE_ISSUER | IORING_SETUP_DEFER_TASKRUN)

static __thread struct io_uring ring;
static __thread enum { UNTRIED, WORKING, FAILED } state;
static pthread_key_t thread_end;

static void close_ring(void *unused)
{
	(void)unused;
	if (state == WORKING)
		io_uring_queue_exit(&ring);
	state = FAILED;
}

static void make_key(void)
{
	pthread_key_create(&thread_end, close_ring);
}

/* It keeps no descriptor, which the program could close. */
static void open_ring(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	int ret = io_uring_queue_init(1, &ring, SETUP);

	state = ret ? FAILED : WORKING;
	if (ret) {
		say_once(NO_QUEUE, "running unbridged: io_uring is not available: %s", strerror(-ret));
		return;
	}
	if (io_uring_register_ring_fd(&ring) > 0)
		io_uring_close_ring_fd(&ring);
	pthread_once(&once, make_key);
	pthread_setspecific(thread_end, &ring);
}

bool ring_takes(int fd)
{
	enum kind kind = kind_of(fd);
	bool takes;

	if (inside || (kind != SOCKET && kind != OPENED && kind != WITHIN))
		return false;
	go_inside();
	/* io_uring would not wait for such a file. */
	takes = kind == SOCKET || (!(descriptors[fd].flags & O_NONBLOCK) && is_within(fd));
	if (takes && state == UNTRIED)
		open_ring();
	go_outside();
	return takes && state == WORKING;
}

static struct io_uring_sqe *begin_call(void)
{
	go_inside();
	return io_uring_get_sqe(&ring);
}

static ssize_t end_call(void)
{
	struct io_uring_cqe *cqe;
	int result;

	do {
		io_uring_submit_and_wait(&ring, 1);
	} while (io_uring_peek_cqe(&ring, &cqe));
	result = cqe->res;
	io_uring_cqe_seen(&ring, cqe);
	COUNT(ring_calls);
	go_outside();
	return result < 0 ? fail_with(-result) : result;
}

ssize_t ring_receive(int fd, void *buffer, size_t size, int flags)
{
	io_uring_prep_recv(begin_call(), fd, buffer, size < INT_MAX ? size : INT_MAX, flags | MSG_DONTWAIT);
	return end_call();
}

ssize_t ring_read(int fd, void *buffer, size_t size, off_t offset)
{
	if (kind_of(fd) == SOCKET)
		return offset < 0 ? ring_receive(fd, buffer, size, 0) : fail_with(ESPIPE);
	io_uring_prep_read(begin_call(), fd, buffer, size < INT_MAX ? size : INT_MAX, offset);
	return end_call();
}

ssize_t ring_send(int fd, const struct iovec *parts, size_t count, int flags)
{
	const struct msghdr message = { .msg_iov = (struct iovec *)parts, .msg_iovlen = count };

	io_uring_prep_sendmsg(begin_call(), fd, &message, flags | MSG_DONTWAIT);
	return end_call();
}

void forget_parents_ring(void)
{
	state = UNTRIED;
}
