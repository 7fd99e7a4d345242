// SPDX-License-Identifier: MIT
/* Options, the table of backends, and the choice among them. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "backend.h"
#include "drive.h"

#define MAX_FILES 65536
#define VARIABLE "HITCHHIKE_BACKEND"
#define FIXED (HH_FIXED_FILES | HH_FIXED_BUFFERS)

/* "auto" takes the first of its own that opens, so those go cheapest first. */
static const struct hh_backend backends[] = {
	{ "hitchhike-uring", &hh_uring_merging, HH_AUTO | HH_MERGES | HH_RING | FIXED, 0 },
	{ "hitchhike-uring-iopoll", &hh_uring_merging, HH_MERGES | HH_RING | FIXED, HH_POLLS },
	{ "hitchhike-aio", &hh_aio_merging, HH_AUTO | HH_MERGES, 0 },
	{ "io_uring-fixed", &hh_uring, HH_AUTO | HH_RING, FIXED },
	{ "io_uring-iopoll", &hh_uring, HH_RING | FIXED, HH_POLLS },
	{ "io_uring", &hh_uring, HH_AUTO | HH_RING, 0 },
	{ "libaio", &hh_aio, HH_AUTO, 0 },
	{ "psync", &hh_sync, HH_AUTO, 0 },
	{ "io_uring-sqpoll", &hh_uring, HH_RING | FIXED, HH_SQPOLL },
	{ "io_uring_cmd", &hh_passthrough, HH_AUTO | HH_PASSES | HH_RING | FIXED, 0 },
	{ "io_uring_cmd-iopoll", &hh_passthrough, HH_PASSES | HH_RING | FIXED, HH_POLLS },
	{ "posix-aio", &hh_posix, 0, 0 },
	{ "threads", &hh_threads, 0, 0 },
	{ "nil", &hh_nil, HH_NO_DATA, 0 },
};

#define BACKEND_COUNT (sizeof(backends) / sizeof(*backends))

const char *hitchhike_backend_name(unsigned int index)
{
	return index < BACKEND_COUNT ? backends[index].name : NULL;
}

int hh_copy_options(void *to, size_t to_size, const void *from, size_t size,
		    struct hitchhike_error *error)
{
	memset(to, 0, to_size);
	if (!from)
		return 0;
	memcpy(to, from, size < to_size ? size : to_size);
	for (size_t i = to_size; i < size; i++)
		if (((const char *)from)[i])
			return hh_fail(error, EINVAL, "Upgrade libhitchhike.",
				       "the program sets an option that this library does not know");
	return 0;
}

int hh_settle(uint64_t *value, const char *name, uint64_t standard, uint64_t limit,
	      struct hitchhike_error *error)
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
	if (hh_settle(&o->depth, "depth", 256, HITCHHIKE_MAX_DEPTH, error) ||
	    hh_settle(&o->merge, "merge", 64, HITCHHIKE_MAX_MERGE, error) ||
	    hh_settle(&o->max_files, "max_files", 16, MAX_FILES, error) ||
	    hh_settle(&o->max_workers, "max_workers", 0, HITCHHIKE_MAX_DEPTH, error))
		return -EINVAL;
	if (o->ring && !*o->ring)
		o->ring = NULL;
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
	q->traits = backend->traits | backend->promised;
	q->fast_path = false;
	q->reads_files = false;
	q->registered = false;
	ret = hh_apply_ring_options(q, error);
	if (!ret)
		ret = hh_check_suits(q, q->fds[0], error);
	if (ret)
		return ret;
	if (hh_has(q, HH_MERGES) &&
	    hh_groups_init(&q->groups, q->options.depth, q->options.merge))
		return hh_fail_memory(error);
	ret = backend->ops->open(q, error);
	/* Not before: a backend may have put another in its place. */
	q->ops = q->backend->ops;
	if (ret)
		hh_groups_free(&q->groups);
	return ret;
}

static void stop(struct hitchhike_queue *q)
{
	q->ops->close(q);
	hh_groups_free(&q->groups);
}

static int start_best(struct hitchhike_queue *q, struct hitchhike_error *error)
{
	unsigned int wanted = HH_AUTO | (q->options.ring ? HH_RING : 0);
	/* Pass-through evades the block layer, so only where nothing else can work. */
	bool generic = hh_is_generic(q->fds[0]);
	int ret = -EOPNOTSUPP;

	for (size_t i = 0; i < BACKEND_COUNT; i++) {
		unsigned int traits = backends[i].traits;

		if ((traits & wanted) != wanted || !!(traits & HH_PASSES) != generic)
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

static bool is_auto(const char *name)
{
	return !name || !strcmp(name, "auto");
}

static int start_from_environment(struct hitchhike_queue *q,
				  struct hitchhike_error *error)
{
	const char *name = secure_getenv(VARIABLE);
	struct hitchhike_error why;
	int ret;

	if (is_auto(name) || !*name)
		return start_best(q, error);
	if (!strcmp(name, "nil"))
		ret = hh_fail(&why, EINVAL, "Unset it: only a program itself may choose 'nil'.",
			      "nil would lose the program's writes and fake its reads");
	else
		ret = start_named(q, name, &why);
	return ret ? hh_fail(error, -ret, why.remedy, VARIABLE ": %s", why.cause) : 0;
}

int hitchhike_open_sized(struct hitchhike_queue **queue, int fd,
			 const struct hitchhike_options *options, size_t size,
			 struct hitchhike_error *error)
{
	struct hitchhike_options o;
	struct hitchhike_queue *q;
	size_t ring_size;
	int ret;

	*queue = NULL;
	ret = hh_copy_options(&o, sizeof(o), options, size, error);
	if (!ret)
		ret = settle_options(&o, error);
	if (!ret)
		ret = hh_check_file(fd, error);
	if (ret)
		return ret;

	ring_size = o.ring ? strlen(o.ring) + 1 : 0;
	q = calloc(1, sizeof(*q) + o.max_files * sizeof(*q->fds) + ring_size);
	if (!q)
		return hh_fail_memory(error);
	q->process = hh_this_process();
	q->options = o;
	if (o.ring)
		q->options.ring = memcpy(q->fds + o.max_files, o.ring, ring_size);
	q->fds[0] = fd;
	for (size_t i = 1; i < o.max_files; i++)
		q->fds[i] = -1;

	if (is_auto(o.backend))
		ret = start_from_environment(q, error);
	else
		ret = start_named(q, o.backend, error);
	if (ret) {
		free(q);
		return ret;
	}
	q->options.backend = is_auto(o.backend) ? NULL : q->backend->name;
	*queue = q;
	return 0;
}

void hitchhike_close(struct hitchhike_queue *q)
{
	/* Better a leak than memory that the kernel may yet write to. */
	if (!q || !hh_drain(q))
		return;
	hh_gatherer_free(q->gatherer);
	stop(q);
	free(q);
}
