// SPDX-License-Identifier: MIT
/* Whether a backend works on a file, found by trying it. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>

#include "backend.h"

/* Some refusals come only with a request: no permission, or no way to poll. */
static int read_first_block(struct hitchhike_queue *q, struct hitchhike_error *why)
{
	struct hitchhike_request request = {
		.buffer = q->options.buffers,
		.length = q->options.buffers_size,
	};
	struct hitchhike_completion done;
	int ret;

	if ((fcntl(q->fds[0], F_GETFL) & O_ACCMODE) == O_WRONLY)
		return 0;
	hitchhike_read(q, 0, &request, 1);
	ret = hitchhike_reap(q, &done, 1, 1);
	if (ret > 0)
		ret = done.result;
	if (ret < 0)
		return hh_fail(why, -ret, "Check the permissions and the kernel log.",
			       "%s opens, but a read fails: %s", q->backend->name,
			       strerror(-ret));
	return 0;
}

int hitchhike_try_backend(int fd, const char *backend, struct hitchhike_error *why)
{
	struct hitchhike_options options = { .backend = backend, .depth = 1, .max_files = 1 };
	struct hitchhike_geometry geometry;
	struct hitchhike_queue *q;
	int ret = hitchhike_get_geometry(fd, &geometry, why);

	if (ret)
		return ret;
	options.buffers_size = geometry.block_size;
	options.buffers = mmap(NULL, options.buffers_size, PROT_READ | PROT_WRITE,
			       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (options.buffers == MAP_FAILED)
		return hh_fail_memory(why);

	ret = hitchhike_open(&q, fd, &options, why);
	if (!ret)
		ret = read_first_block(q, why);
	if (!ret && hh_has(q, HH_MERGES) && !q->fast_path) {
		hh_fail(why, 0,
			"It needs O_DIRECT, and an NVMe drive with the scheduler 'none': raw or under a linear or striped volume, with ext4, XFS or no file system.",
			"%s works, but the kernel keeps this file off the fast path",
			q->backend->name);
		ret = HITCHHIKE_OFF_FAST_PATH;
	}
	hitchhike_close(q);
	munmap(options.buffers, options.buffers_size);
	return ret;
}
