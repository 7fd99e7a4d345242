// SPDX-License-Identifier: MIT
/* Options, the table of backends, and the choice among them. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "backend.h"

#define MAX_FILES 65536

/* Cheapest first: "auto" takes the first that opens and does not poll. */
static const struct hh_backend backends[] = {
	{ "hitchhike-uring", &hh_uring_merging, HH_MERGES | HH_REGISTERS },
	{ "hitchhike-uring-iopoll", &hh_uring_merging,
	  HH_MERGES | HH_REGISTERS | HH_POLLS },
	{ "hitchhike-aio", &hh_aio_merging, HH_MERGES },
	{ "io_uring-fixed", &hh_uring, HH_REGISTERS | HH_NEEDS_BUFFERS },
	{ "io_uring-iopoll", &hh_uring, HH_REGISTERS | HH_POLLS },
	{ "io_uring", &hh_uring, 0 },
	{ "libaio", &hh_aio, 0 },
	{ "psync", &hh_sync, 0 },
};

#define BACKEND_COUNT (sizeof(backends) / sizeof(*backends))

const char *hitchhike_backend_name(unsigned int index)
{
	return index < BACKEND_COUNT ? backends[index].name : NULL;
}

/* The caller may have been built against an older header or a newer one. */
static int copy_options(struct hitchhike_options *to, const void *from,
			size_t size, struct hitchhike_error *error)
{
	memset(to, 0, sizeof(*to));
	if (!from)
		return 0;
	memcpy(to, from, size < sizeof(*to) ? size : sizeof(*to));
	for (size_t i = sizeof(*to); i < size; i++)
		if (((const char *)from)[i])
			return hh_fail(error, EINVAL, "Upgrade libhitchhike.",
				       "the program sets an option that this library does not know");
	return 0;
}

static int settle(uint64_t *value, const char *name, uint64_t standard,
		  uint64_t limit, struct hitchhike_error *error)
{
	if (*value > limit)
		return hh_fail(error, EINVAL, "Choose a smaller value.",
			       "%s is %llu, above the limit of %llu", name,
			       (unsigned long long)*value,
			       (unsigned long long)limit);
	if (!*value)
		*value = standard;
	return 0;
}

static int settle_options(struct hitchhike_options *o,
			  struct hitchhike_error *error)
{
	if (settle(&o->depth, "depth", 256, HITCHHIKE_MAX_DEPTH, error) ||
	    settle(&o->merge, "merge", 64, HITCHHIKE_MAX_MERGE, error) ||
	    settle(&o->max_files, "max_files", 16, MAX_FILES, error))
		return -EINVAL;
	if (o->merge > o->depth)
		o->merge = o->depth;
	if (!o->buffers != !o->buffers_size)
		return hh_fail(error, EINVAL, "Set both or neither.",
			       "only one of buffers and buffers_size is set");
	return 0;
}

static int start(struct hitchhike_queue *q, const struct hh_backend *backend,
		 struct hitchhike_error *error)
{
	int ret;

	q->backend = backend;
	q->fast_path = false;
	q->registered = false;
	if (hh_has(q, HH_NEEDS_BUFFERS) && !q->options.buffers)
		return hh_fail(error, EINVAL,
			       "Give it memory to register, or choose 'io_uring'.",
			       "%s has no buffers to register", backend->name);
	if (hh_has(q, HH_POLLS)) {
		ret = hh_check_pollable(q, q->fds[0], error);
		if (ret)
			return ret;
	}
	if (hh_has(q, HH_MERGES) &&
	    hh_groups_init(&q->groups, q->options.depth, q->options.merge))
		return hh_fail_memory(error);
	ret = backend->ops->open(q, error);
	if (ret)
		hh_groups_free(&q->groups);
	return ret;
}

static void stop(struct hitchhike_queue *q)
{
	q->backend->ops->close(q);
	hh_groups_free(&q->groups);
}

static int start_best(struct hitchhike_queue *q, struct hitchhike_error *error)
{
	int ret = -EOPNOTSUPP;

	for (size_t i = 0; i < BACKEND_COUNT; i++) {
		if (backends[i].traits & HH_POLLS)
			continue;
		ret = start(q, &backends[i], error);
		if (ret)
			continue;
		/* The kernel's fallback is correct, but saves nothing. */
		if (q->fast_path || !hh_has(q, HH_MERGES))
			return 0;
		stop(q);
	}
	return ret;
}

static int start_named(struct hitchhike_queue *q, const char *name,
		       struct hitchhike_error *error)
{
	char remedy[sizeof(error->remedy)] = "Choose one of: auto";

	for (size_t i = 0; i < BACKEND_COUNT; i++) {
		size_t used = strlen(remedy);

		if (!strcmp(name, backends[i].name))
			return start(q, &backends[i], error);
		snprintf(remedy + used, sizeof(remedy) - used, ", %s",
			 backends[i].name);
	}
	return hh_fail(error, EINVAL, remedy, "unknown backend '%s'", name);
}

int hitchhike_open_sized(struct hitchhike_queue **queue, int fd,
			 const struct hitchhike_options *options, size_t size,
			 struct hitchhike_error *error)
{
	struct hitchhike_options o;
	struct hitchhike_queue *q;
	int ret;

	*queue = NULL;
	ret = copy_options(&o, options, size, error);
	if (!ret)
		ret = settle_options(&o, error);
	if (!ret)
		ret = hh_check_file(fd, error);
	if (ret)
		return ret;

	q = calloc(1, sizeof(*q) + o.max_files * sizeof(*q->fds));
	if (!q)
		return hh_fail_memory(error);
	q->options = o;
	q->fds[0] = fd;
	for (size_t i = 1; i < o.max_files; i++)
		q->fds[i] = -1;

	if (!o.backend || !strcmp(o.backend, "auto"))
		ret = start_best(q, error);
	else
		ret = start_named(q, o.backend, error);
	if (ret)
		free(q);
	else
		*queue = q;
	return ret;
}

void hitchhike_close(struct hitchhike_queue *q)
{
	struct hitchhike_completion dropped[64];

	if (!q)
		return;
	while (q->pending) {
		int ret = hitchhike_reap(q, dropped, 64, 64);

		if (ret < 0 && ret != -EAGAIN)
			return; /* Leak it: the kernel may yet store results there. */
	}
	stop(q);
	free(q);
}
