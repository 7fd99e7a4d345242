// SPDX-License-Identifier: MIT
/* The calls on an open queue: checks and counts that all backends share. */
#include <errno.h>
#include <unistd.h>

#include "backend.h"

static int set_file(struct hitchhike_queue *q, int file, int fd)
{
	const struct hh_operations *ops = q->ops;
	int ret = ops->set_file ? ops->set_file(q, file, fd) : 0;

	if (ret)
		return ret;
	q->fds[file] = fd;
	if (fd < 0 && (unsigned int)file < q->search_from)
		q->search_from = file;
	return 0;
}

int hitchhike_add_file(struct hitchhike_queue *q, int fd)
{
	int ret = hh_inherited(q) ? -ECHILD : hh_check_file(fd, NULL);

	if (!ret)
		ret = hh_check_suits(q, fd, NULL);
	if (ret)
		return ret;
	for (unsigned int file = q->search_from; file < q->options.max_files; file++) {
		if (hh_attached(q, file))
			continue;
		q->search_from = file;
		ret = set_file(q, file, fd);
		return ret ? ret : (int)file;
	}
	return -EMFILE;
}

int hitchhike_remove_file(struct hitchhike_queue *q, int file)
{
	int ret;

	if (hh_inherited(q))
		return -ECHILD;
	if (!hh_attached(q, file))
		return -EBADF;
	/* A staged request must never reach the next file in this place. */
	ret = hitchhike_submit(q);
	if (!ret)
		ret = hh_gatherer_detach(q->gatherer, file);
	return ret ? ret : set_file(q, file, -1);
}

static inline int stage(struct hitchhike_queue *q, hh_stage_fn *stage_fn,
			int file, const struct hitchhike_request *requests,
			unsigned int count)
{
	if (hh_inherited(q))
		return -ECHILD;
	if (!hh_attached(q, file))
		return -EBADF;
	if (q->transfers)
		return -EBUSY;
	count = hh_admit(q, count);
	stage_fn(q, file, requests, count);
	return count;
}

int hitchhike_read(struct hitchhike_queue *q, int file,
		   const struct hitchhike_request *requests, unsigned int count)
{
	return stage(q, q->ops->read, file, requests, count);
}

void hh_read_files(struct hitchhike_queue *q, const struct hh_operations *ops, const int *files,
		   const struct hitchhike_request *requests, unsigned int count, bool several)
{
	if (several && q->reads_files) {
		ops->read_files(q, files, requests, count);
		return;
	}
	/* One call for each run of reads of the same file. */
	for (unsigned int first = 0, end = several ? 0 : count; first < count; first = end) {
		while (end < count && files[end] == files[first])
			end++;
		ops->read(q, files[first], requests + first, end - first);
	}
}

int hitchhike_read_files(struct hitchhike_queue *q, const int *files,
			 const struct hitchhike_request *requests, unsigned int count)
{
	bool several = false;

	if (hh_inherited(q))
		return -ECHILD;
	if (q->transfers)
		return -EBUSY;
	for (unsigned int i = 0; i < count; i++) {
		if (!hh_attached(q, files[i]))
			return -EBADF;
		several |= files[i] != files[0];
	}
	count = hh_admit(q, count);
	hh_read_files(q, q->ops, files, requests, count, several);
	return count;
}

int hitchhike_write(struct hitchhike_queue *q, int file,
		    const struct hitchhike_request *requests, unsigned int count)
{
	return stage(q, q->ops->write, file, requests, count);
}

int hh_submit_nothing(struct hitchhike_queue *q)
{
	(void)q;
	return 0;
}

int hitchhike_submit(struct hitchhike_queue *q)
{
	if (hh_inherited(q))
		return -ECHILD;
	return q->ops->submit(q);
}

int hitchhike_reap(struct hitchhike_queue *q,
		   struct hitchhike_completion *completions, unsigned int min,
		   unsigned int max)
{
	int count;

	if (hh_inherited(q))
		return -ECHILD;
	if (max > q->pending)
		max = q->pending;
	if (min > max)
		min = max;
	count = q->ops->reap(q, completions, min, max);
	if (count > 0)
		q->pending -= count;
	return count;
}

bool hh_drain(struct hitchhike_queue *q)
{
	struct hitchhike_completion dropped[64];

	while (hitchhike_pending(q)) {
		int ret = hitchhike_reap(q, dropped, 64, 64);

		if (ret < 0 && ret != -EAGAIN)
			return false;
	}
	return true;
}

int hitchhike_flush(struct hitchhike_queue *q, int file)
{
	if (hh_inherited(q))
		return -ECHILD;
	if (!hh_attached(q, file))
		return -EBADF;
	if (q->backend->ops->flush)
		return q->backend->ops->flush(q, file);
	while (fdatasync(q->fds[file]))
		if (errno != EINTR)
			return -errno;
	return 0;
}

unsigned int hitchhike_pending(const struct hitchhike_queue *q)
{
	return hh_inherited(q) ? 0 : q->pending;
}

const char *hitchhike_backend(const struct hitchhike_queue *q)
{
	return q->backend->name;
}

unsigned int hitchhike_merge(const struct hitchhike_queue *q)
{
	return hh_has(q, HH_MERGES) ? q->options.merge : 0;
}

bool hitchhike_fast_path(const struct hitchhike_queue *q)
{
	return q->fast_path;
}

bool hitchhike_registered(const struct hitchhike_queue *q)
{
	return q->registered;
}

const char *hitchhike_ring(const struct hitchhike_queue *q)
{
	return hh_has(q, HH_RING) ? q->ring_text : NULL;
}
