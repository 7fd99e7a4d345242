// SPDX-License-Identifier: MIT
/* psync: each request is done as it is staged, and its result kept for reaping. */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "backend.h"

struct results {
	unsigned int count;
	struct hitchhike_completion done[];
};

static int sync_open(struct hitchhike_queue *q, struct hitchhike_error *error)
{
	q->state = calloc(1, sizeof(struct results) +
			     q->options.depth * sizeof(struct hitchhike_completion));
	return q->state ? 0 : hh_fail_memory(error);
}

static void sync_close(struct hitchhike_queue *q)
{
	free(q->state);
}

static inline void transfer(struct hitchhike_queue *q, int fd, bool write,
			    const struct hitchhike_request *r, unsigned int count)
{
	struct results *results = q->state;

	for (; count; count--, r++) {
		ssize_t ret;

		do {
			ret = write ? pwrite(fd, r->buffer, r->length, r->offset) :
				      pread(fd, r->buffer, r->length, r->offset);
		} while (ret < 0 && errno == EINTR);
		results->done[results->count++] = (struct hitchhike_completion){
			.tag = r->tag,
			.result = ret < 0 ? -errno : ret,
		};
	}
}

static void sync_read(struct hitchhike_queue *q, int file,
		      const struct hitchhike_request *requests, unsigned int count)
{
	transfer(q, q->fds[file], false, requests, count);
}

static void sync_write(struct hitchhike_queue *q, int file,
		       const struct hitchhike_request *requests, unsigned int count)
{
	transfer(q, q->fds[file], true, requests, count);
}

static int sync_submit(struct hitchhike_queue *q)
{
	(void)q;
	return 0;
}

static int sync_reap(struct hitchhike_queue *q, struct hitchhike_completion *out,
		     unsigned int min, unsigned int max)
{
	struct results *results = q->state;

	(void)min;
	/* Oldest first, or a caller that refills as it reaps would starve some. */
	for (unsigned int i = 0; i < max; i++)
		out[i] = results->done[i];
	results->count -= max;
	for (unsigned int i = 0; i < results->count; i++)
		results->done[i] = results->done[max + i];
	return max;
}

const struct hh_operations hh_sync = {
	.open = sync_open,
	.close = sync_close,
	.read = sync_read,
	.write = sync_write,
	.submit = sync_submit,
	.reap = sync_reap,
};
