// SPDX-License-Identifier: MIT
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "ring.h"

/* Cheapest first. Kernels before 6.1 and 5.19 know only the later ones. */
static const unsigned int setups[] = {
	IORING_SETUP_SUBMIT_ALL | IORING_SETUP_TASKRUN_FLAG |
		IORING_SETUP_SINGLE_ISSUER | IORING_SETUP_DEFER_TASKRUN,
	IORING_SETUP_SUBMIT_ALL | IORING_SETUP_TASKRUN_FLAG |
		IORING_SETUP_COOP_TASKRUN,
	0,
};

static int create(struct hitchhike_queue *q, struct hitchhike_error *error)
{
	unsigned int poll = hh_has(q, HH_POLLS) ? IORING_SETUP_IOPOLL : 0;
	int ret = -EINVAL;

	for (size_t i = 0; ret == -EINVAL && i < sizeof(setups) / sizeof(*setups); i++)
		ret = io_uring_queue_init(q->options.depth, q->state,
					  setups[i] | poll);
	if (!ret)
		return 0;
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

static int register_resources(struct hitchhike_queue *q,
			      struct hitchhike_error *error)
{
	struct iovec buffers = { q->options.buffers, q->options.buffers_size };
	int ret = io_uring_register_files(q->state, q->fds, q->options.max_files);

	if (ret)
		return hh_fail(error, -ret, "Lower max_files, or raise 'ulimit -n'.",
			       "%s: cannot register files: %s", q->backend->name,
			       strerror(-ret));
	if (!buffers.iov_base)
		return 0;
	ret = io_uring_register_buffers(q->state, &buffers, 1);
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

int hh_ring_open(struct hitchhike_queue *q, struct hitchhike_error *error)
{
	int ret;

	q->state = malloc(sizeof(struct io_uring));
	if (!q->state)
		return hh_fail_memory(error);
	ret = create(q, error);
	if (ret) {
		free(q->state);
		return ret;
	}
	/* Saves a lookup in each system call; all works without it. */
	io_uring_register_ring_fd(q->state);
	if (hh_has(q, HH_REGISTERS))
		ret = register_resources(q, error);
	if (ret)
		hh_ring_close(q);
	return ret;
}

void hh_ring_close(struct hitchhike_queue *q)
{
	/*
	 * The kernel frees a ring some time after it is closed. Until then its
	 * buffers would count against 'ulimit -l' and its files block umount.
	 */
	if (q->registered)
		io_uring_unregister_buffers(q->state);
	if (hh_has(q, HH_REGISTERS))
		io_uring_unregister_files(q->state);
	io_uring_queue_exit(q->state);
	free(q->state);
}

int hh_ring_set_file(struct hitchhike_queue *q, int file, int fd)
{
	int ret = 0;

	if (hh_has(q, HH_REGISTERS))
		ret = io_uring_register_files_update(q->state, file, &fd, 1);
	return ret < 0 ? ret : 0;
}
