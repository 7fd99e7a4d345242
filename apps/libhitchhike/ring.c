// SPDX-License-Identifier: MIT
#include <errno.h>
#include <poll.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ring.h"

/* Cheapest first. Kernels before 6.1, 5.19 and 5.18 know only the later ones. */
static const struct {
	enum hh_taskrun taskrun;
	unsigned int flags;
} setups[] = {
	{ HH_TASKRUN_DEFER, IORING_SETUP_SUBMIT_ALL | IORING_SETUP_TASKRUN_FLAG |
				    IORING_SETUP_SINGLE_ISSUER | IORING_SETUP_DEFER_TASKRUN },
	{ HH_TASKRUN_COOP, IORING_SETUP_SUBMIT_ALL | IORING_SETUP_TASKRUN_FLAG |
				   IORING_SETUP_COOP_TASKRUN },
	{ HH_TASKRUN_INTERRUPT, IORING_SETUP_SUBMIT_ALL },
	{ HH_TASKRUN_INTERRUPT, 0 },
};

static unsigned int required_flags(const struct hitchhike_queue *q)
{
	return (hh_has(q, HH_POLLS) ? IORING_SETUP_IOPOLL : 0) |
	       (hh_has(q, HH_SQPOLL) ? IORING_SETUP_SQPOLL : 0) |
	       (q->sqpoll_cpu >= 0 ? IORING_SETUP_SQ_AFF : 0) |
	       (hh_has(q, HH_PASSES) ? IORING_SETUP_SQE128 | IORING_SETUP_CQE32 : 0);
}

static int create(struct hitchhike_queue *q, struct hitchhike_error *error)
{
	/* A polling thread posts a batch's first completions before it frees their SQEs. */
	unsigned int entries = q->options.depth * (hh_has(q, HH_SQPOLL) ? 2 : 1);
	int ret = -EINVAL;

	if (entries > HITCHHIKE_MAX_DEPTH)
		return hh_fail(error, EINVAL, "Lower the depth.",
			       "%s: with sqpoll the depth is %d at most", q->backend->name,
			       HITCHHIKE_MAX_DEPTH / 2);
	for (size_t i = 0; ret == -EINVAL && i < sizeof(setups) / sizeof(*setups); i++) {
		struct io_uring_params params = {
			.flags = setups[i].flags | required_flags(q),
			.sq_thread_cpu = q->sqpoll_cpu >= 0 ? q->sqpoll_cpu : 0,
		};

		if (q->taskrun != HH_TASKRUN_BEST && q->taskrun != setups[i].taskrun)
			continue;
		ret = io_uring_queue_init_params(entries, q->state, &params);
		if (!ret) {
			q->taskrun = setups[i].taskrun;
			return 0;
		}
	}
	if (ret == -EINVAL && q->sqpoll_cpu >= 0)
		return hh_fail(error, EINVAL,
			       "Choose a CPU that is online and in this process's cpuset.",
			       "%s: the kernel refuses sqpoll_cpu=%d", q->backend->name,
			       q->sqpoll_cpu);
	if (ret == -EINVAL)
		return hh_fail(error, EOPNOTSUPP,
			       "Pass-through and taskrun=coop need Linux 5.19, and taskrun=defer 6.1.",
			       "%s: this kernel does not know such a ring", q->backend->name);
	if (ret == -ENOMEM || ret == -EMFILE)
		return hh_fail(error, -ret,
			       "Lower the depth, or raise 'ulimit -l' and 'ulimit -n'.",
			       "%s: no room for a ring: %s", q->backend->name,
			       strerror(-ret));
	return hh_fail(error, EOPNOTSUPP,
		       "Check CONFIG_IO_URING, the sysctl kernel.io_uring_disabled and any container's seccomp filter, or choose 'libaio'.",
		       "%s: io_uring is not available: %s", q->backend->name,
		       strerror(-ret));
}

static int register_files(struct hitchhike_queue *q, struct hitchhike_error *error)
{
	int ret = io_uring_register_files(q->state, q->fds, q->options.max_files);

	if (ret)
		return hh_fail(error, -ret, "Lower max_files, or raise 'ulimit -n'.",
			       "%s: cannot register files: %s", q->backend->name,
			       strerror(-ret));
	return 0;
}

static int register_buffers(struct hitchhike_queue *q, struct hitchhike_error *error)
{
	struct iovec buffers = { q->options.buffers, q->options.buffers_size };
	int ret = io_uring_register_buffers(q->state, &buffers, 1);

	if (ret)
		return hh_fail(error, -ret,
			       ret == -ENOMEM ?
				       "Raise 'ulimit -l', or use less buffer memory." :
				       "Use writable anonymous memory, 1 GiB at most.",
			       "%s: cannot register %zu bytes of buffers: %s",
			       q->backend->name, buffers.iov_len, strerror(-ret));
	q->registered = true;
	return 0;
}

static int limit_workers(struct hitchhike_queue *q, struct hitchhike_error *error)
{
	unsigned int bounded_and_not[] = { q->options.max_workers, q->options.max_workers };
	int ret = io_uring_register_iowq_max_workers(q->state, bounded_and_not);

	if (ret)
		return hh_fail(error, EOPNOTSUPP, "Leave out max_workers, or use Linux 5.15 or later.",
			       "%s: cannot limit the workers: %s", q->backend->name,
			       strerror(-ret));
	return 0;
}

int hh_ring_open(struct hitchhike_queue *q, size_t size, struct hitchhike_error *error)
{
	struct stat status;
	int ret;

	q->bell = -1;
	q->state = calloc(1, size);
	if (!q->state)
		return hh_fail_memory(error);
	ret = create(q, error);
	if (ret) {
		free(q->state);
		return ret;
	}
	if (!fstat(((struct io_uring *)q->state)->ring_fd, &status)) {
		q->ring_device = status.st_dev;
		q->ring_inode = status.st_ino;
	}
	/* Saves a lookup in each system call; all works without it. */
	io_uring_register_ring_fd(q->state);
	if (hh_has(q, HH_FIXED_FILES))
		ret = register_files(q, error);
	if (!ret && hh_has(q, HH_FIXED_BUFFERS) && q->options.buffers)
		ret = register_buffers(q, error);
	if (!ret && q->options.max_workers)
		ret = limit_workers(q, error);
	if (ret) {
		hh_ring_close(q);
		return ret;
	}
	q->sqe_flags = (hh_has(q, HH_FIXED_FILES) ? IOSQE_FIXED_FILE : 0) |
		       (hh_has(q, HH_ASYNC) ? IOSQE_ASYNC : 0);
	hh_describe_ring(q);
	return 0;
}

/*
 * The kernel frees a ring some time after it is closed. Until then its buffers
 * would count against 'ulimit -l' and its files block umount.
 */
static void unregister(struct hitchhike_queue *q)
{
	if (q->registered)
		io_uring_unregister_buffers(q->state);
	if (hh_has(q, HH_FIXED_FILES))
		io_uring_unregister_files(q->state);
	if (q->bell >= 0)
		close(q->bell);
}

/* Leave liburing nothing to do but unmap the ring and close the child's descriptor. */
static void disown(struct hitchhike_queue *q)
{
	struct io_uring *ring = q->state;
	struct stat status;

	/* The place where the parent registered the descriptor may hold a ring of the child's. */
	ring->int_flags = 0;
	/* A daemon closes what it inherits, and the number then goes to another file. */
	if (fstat(ring->ring_fd, &status) || status.st_dev != q->ring_device ||
	    status.st_ino != q->ring_inode)
		ring->ring_fd = -1;
}

void hh_ring_close(struct hitchhike_queue *q)
{
	if (hh_inherited(q))
		disown(q);
	else
		unregister(q);
	io_uring_queue_exit(q->state);
	free(q->state);
}

int hh_ring_set_file(struct hitchhike_queue *q, int file, int fd)
{
	int ret = 0;

	/* The polling thread may not yet have taken what was submitted. */
	while (fd < 0 && hh_has(q, HH_SQPOLL) && io_uring_sq_ready(q->state))
		sched_yield();
	if (hh_has(q, HH_FIXED_FILES))
		ret = io_uring_register_files_update(q->state, file, &fd, 1);
	return ret < 0 ? ret : 0;
}

int hh_ring_submit(struct hitchhike_queue *q)
{
	return io_uring_sq_ready(q->state) ? hh_ring_enter(q->state, 0) : 0;
}

static int hang_bell(struct hitchhike_queue *q)
{
	int bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	int ret = bell < 0 ? -errno : io_uring_register_eventfd(q->state, bell);

	if (!ret)
		q->bell = bell;
	else if (bell >= 0)
		close(bell);
	return ret;
}

/* The ring's own descriptor shows deferred task work, but only an eventfd wakes up for it. */
int hh_ring_watch(struct hitchhike_queue *q, struct pollfd *fds)
{
	const struct io_uring *ring = q->state;
	eventfd_t rings;
	int ret;

	if (!hh_ring_can_watch(q))
		return -EOPNOTSUPP;
	if (q->bell >= 0)
		eventfd_read(q->bell, &rings);
	else if ((ret = hang_bell(q)))
		return ret;
	fds[0] = (struct pollfd){ .fd = q->bell, .events = POLLIN };
	fds[1] = (struct pollfd){ .fd = ring->ring_fd, .events = POLLIN };
	return 2;
}
