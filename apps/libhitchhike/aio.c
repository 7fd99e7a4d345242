// SPDX-License-Identifier: MIT
/* libaio and hitchhike-aio. */
#include <errno.h>
#include <libaio.h>
#include <stdlib.h>
#include <string.h>

#include "backend.h"

/* Each array has depth places. The kernel copies an iocb as it is submitted. */
struct aio {
	io_context_t context;
	struct iocb *iocbs;
	struct iocb **pointers;
	unsigned int staged;
	struct io_event *events;
	unsigned int collected; /* events not yet handed on */
};

/* libaio's `data` is a padded pointer, and a tag needs all its 64 bits. */
static inline void set_tag(struct iocb *iocb, uint64_t tag)
{
	memcpy(iocb, &tag, sizeof(tag));
}

static inline uint64_t get_tag(const void *iocb_or_event)
{
	uint64_t tag;

	memcpy(&tag, iocb_or_event, sizeof(tag));
	return tag;
}

static inline void prepare(struct aio *aio, int opcode, int fd, void *buffer,
			   size_t length, uint64_t offset, uint64_t tag)
{
	struct iocb *iocb = &aio->iocbs[aio->staged++];

	set_tag(iocb, tag);
	iocb->aio_lio_opcode = opcode;
	iocb->aio_fildes = fd;
	iocb->u.c.buf = buffer;
	iocb->u.c.nbytes = length;
	iocb->u.c.offset = offset;
}

static int aio_submit(struct hitchhike_queue *q)
{
	struct aio *aio = q->state;

	for (unsigned int sent = 0; sent < aio->staged;) {
		int ret = io_submit(aio->context, aio->staged - sent,
				    aio->pointers + sent);
		struct io_event *event;
		uint64_t tag;

		if (ret > 0) {
			sent += ret;
			continue;
		}
		/* The first iocb was rejected: it fails alone, as in io_uring. */
		event = &aio->events[aio->collected++];
		tag = get_tag(&aio->iocbs[sent++]);
		memcpy(event, &tag, sizeof(tag));
		event->res = ret;
	}
	aio->staged = 0;
	return 0;
}

/* Submit, then bring `collected` to at least min, asking for no more than max. */
static int collect(struct hitchhike_queue *q, unsigned int min, unsigned int max)
{
	struct aio *aio = q->state;

	aio_submit(q);
	while (aio->collected < max) {
		unsigned int have = aio->collected;
		int ret = io_getevents(aio->context, min > have ? min - have : 0,
				       max - have, aio->events + have, NULL);

		if (ret < 0 && ret != -EINTR)
			return ret;
		if (ret > 0)
			aio->collected += ret;
		if (aio->collected >= min)
			break;
	}
	return 0;
}

static void aio_close(struct hitchhike_queue *q)
{
	struct aio *aio = q->state;

	if (aio->context && !hh_inherited(q))
		io_destroy(aio->context);
	free(aio->iocbs);
	free(aio->pointers);
	free(aio->events);
	free(aio);
}

static int aio_open(struct hitchhike_queue *q, struct hitchhike_error *error)
{
	unsigned int depth = q->options.depth;
	struct aio *aio = calloc(1, sizeof(*aio));
	int ret;

	if (!aio)
		return hh_fail_memory(error);
	q->state = aio;
	aio->iocbs = calloc(depth, sizeof(*aio->iocbs));
	aio->pointers = calloc(depth, sizeof(*aio->pointers));
	aio->events = calloc(depth, sizeof(*aio->events));
	if (!aio->iocbs || !aio->pointers || !aio->events) {
		aio_close(q);
		return hh_fail_memory(error);
	}
	for (unsigned int i = 0; i < depth; i++)
		aio->pointers[i] = &aio->iocbs[i];

	ret = io_setup(depth, &aio->context);
	if (!ret)
		return 0;
	aio_close(q);
	if (ret == -EAGAIN)
		return hh_fail(error, EAGAIN,
			       "Lower the depth, or raise the sysctl fs.aio-max-nr.",
			       "%s: the system has no room for %u more aio requests",
			       q->backend->name, depth);
	return hh_fail(error, ret == -ENOMEM ? ENOMEM : EOPNOTSUPP,
		       "Use a kernel with CONFIG_AIO, or choose another backend.",
		       "%s: io_setup failed: %s", q->backend->name, strerror(-ret));
}

static void aio_read(struct hitchhike_queue *q, int file,
		     const struct hitchhike_request *r, unsigned int count)
{
	for (; count; count--, r++)
		prepare(q->state, IO_CMD_PREAD, q->fds[file], r->buffer,
			r->length, r->offset, r->tag);
}

static void aio_write(struct hitchhike_queue *q, int file,
		      const struct hitchhike_request *r, unsigned int count)
{
	for (; count; count--, r++)
		prepare(q->state, IO_CMD_PWRITE, q->fds[file], r->buffer,
			r->length, r->offset, r->tag);
}

static int aio_reap(struct hitchhike_queue *q, struct hitchhike_completion *out,
		    unsigned int min, unsigned int max)
{
	struct aio *aio = q->state;
	int ret = collect(q, min, max);
	unsigned int count = aio->collected < max ? aio->collected : max;

	if (ret)
		return ret;
	for (unsigned int i = 0; i < count; i++)
		out[i] = (struct hitchhike_completion){
			.tag = get_tag(&aio->events[i]),
			.result = (long)aio->events[i].res,
		};
	aio->collected -= count;
	memmove(aio->events, aio->events + count,
		aio->collected * sizeof(*aio->events));
	return count;
}

const struct hh_operations hh_aio = {
	.open = aio_open,
	.close = aio_close,
	.read = aio_read,
	.write = aio_write,
	.submit = aio_submit,
	.reap = aio_reap,
};

/* Send an iocb that reads nothing, and return the kernel's answer. */
static int ask(struct hitchhike_queue *q, int opcode, unsigned int count)
{
	struct aio *aio = q->state;
	int ret;

	prepare(aio, opcode, q->fds[0], NULL, count, 0, 0);
	ret = collect(q, 1, 1);
	aio->collected = 0;
	return ret ? ret : (int)aio->events[0].res;
}

static int merging_open(struct hitchhike_queue *q, struct hitchhike_error *error)
{
	int ret = aio_open(q, error), answer;

	if (ret)
		return ret;
	answer = ask(q, HH_AIO_PROBE, 0);
	if (!hh_probe_ok(answer)) {
		aio_close(q);
		return hh_fail_probe(q, answer, error);
	}
	q->fast_path = answer & HH_PROBE_FAST;
	q->reads_files = hh_knows_files(ask(q, HH_AIO_READ_FILES, 1));
	return 0;
}

static void merging_read(struct hitchhike_queue *q, int file,
			 const struct hitchhike_request *r, unsigned int count)
{
	while (count) {
		struct hh_group *group = hh_group_of_reads(&q->groups, r, count);

		prepare(q->state, HH_AIO_READ, q->fds[file], group->segments,
			group->count, 0, (uintptr_t)group);
		r += group->count;
		count -= group->count;
	}
}

static void merging_read_files(struct hitchhike_queue *q, const int *files,
			       const struct hitchhike_request *r, unsigned int count)
{
	while (count) {
		struct hh_group *group = hh_group_of_reads(&q->groups, r, count);

		hh_group_name_files(group, files, q->fds);
		prepare(q->state, HH_AIO_READ_FILES, q->fds[*files], group->segments,
			group->count, 0, (uintptr_t)group);
		files += group->count;
		r += group->count;
		count -= group->count;
	}
}

static void merging_write(struct hitchhike_queue *q, int file,
			  const struct hitchhike_request *r, unsigned int count)
{
	for (; count; count--, r++)
		prepare(q->state, IO_CMD_PWRITE, q->fds[file], r->buffer,
			r->length, r->offset,
			(uintptr_t)hh_group_of_one(&q->groups, r));
}

static int merging_reap(struct hitchhike_queue *q,
			struct hitchhike_completion *out, unsigned int min,
			unsigned int max)
{
	struct hh_groups *groups = &q->groups;
	struct aio *aio = q->state;

	do {
		/* With max segments in hand there is no need to ask for events. */
		int ret = collect(q, hh_groups_missing(groups, min),
				  groups->ready < max ? q->options.depth : 0);

		if (ret)
			return ret;
		for (unsigned int i = 0; i < aio->collected; i++)
			hh_group_finish(groups,
					(void *)(uintptr_t)get_tag(&aio->events[i]),
					(long)aio->events[i].res);
		aio->collected = 0;
	} while (groups->ready < min);
	return hh_groups_take(groups, out, max);
}

const struct hh_operations hh_aio_merging = {
	.open = merging_open,
	.close = aio_close,
	.read = merging_read,
	.read_files = merging_read_files,
	.write = merging_write,
	.submit = aio_submit,
	.reap = merging_reap,
};
