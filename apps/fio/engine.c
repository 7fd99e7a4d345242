// SPDX-License-Identifier: GPL-2.0
/*
 * The hitchhike engine: I/O through any backend of libhitchhike.
 *
 * By default an I/O unit is one read, as in every other engine. With
 * hitchhike_bs it is a group of reads, and fio's own cost for a unit is shared
 * among them.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <fio.h>
#include <optgroup.h>

#include "engine.h"

#define OPTION(field, option, kind)                                      \
	.name = option, .lname = option, .type = kind,                   \
	.off1 = offsetof(struct engine_options, field),                  \
	.category = FIO_OPT_C_ENGINE, .group = FIO_OPT_G_INVALID

static struct fio_option options[] = {
	{
		OPTION(backend, "hitchhike_backend", FIO_OPT_STR_STORE),
		.help = "Backend of libhitchhike, or auto",
		.def = "auto",
	},
	{
		OPTION(merge, "hitchhike_merge", FIO_OPT_INT),
		.help = "Most reads in one Hitchhike request",
		.def = "64",
		.minval = 1,
	},
	{
		OPTION(register_buffers, "hitchhike_register", FIO_OPT_BOOL),
		.help = "Register the buffers, if the backend can",
		.def = "1",
	},
	{
		OPTION(ring, "hitchhike_ring", FIO_OPT_STR_STORE),
		.help = "Changes to the backend's ring, as taskrun=coop,force_async=1",
	},
	{
		OPTION(max_workers, "hitchhike_max_workers", FIO_OPT_INT),
		.help = "Most worker threads of a ring, or of the backend 'threads'",
	},
	{
		OPTION(bs, "hitchhike_bs", FIO_OPT_STR_VAL),
		.help = "Make each I/O unit a group of reads of this size",
	},
	{
		OPTION(depth, "hitchhike_depth", FIO_OPT_INT),
		.help = "Reads in flight; shortens one group to fit",
	},
	{
		OPTION(reap, "hitchhike_reap", FIO_OPT_INT),
		.help = "Refill once so many reads have completed, not a whole group",
	},
	{ .name = NULL },
};

int engine_refuse(struct thread_data *td, int code, const char *cause,
		  const char *remedy)
{
	log_err("fio: hitchhike: %s\n  %s\n", cause, remedy);
	td_verror(td, code, "hitchhike");
	return 1;
}

/* fio's own defaults move one unit at a time, which leaves nothing to merge. */
static void choose_batches(struct thread_data *td)
{
	const struct engine_options *o = td->eo;

	if (!fio_option_is_set(&td->o, iodepth_batch))
		td->o.iodepth_batch = min(o->merge, td->o.iodepth);
	if (!fio_option_is_set(&td->o, iodepth_batch_complete_max))
		td->o.iodepth_batch_complete_max = td->o.iodepth;
	/* A request reads one file. */
	if (!fio_option_is_set(&td->o, file_service_type))
		td->file_service_nr = td->o.iodepth_batch;
}

static int engine_init(struct thread_data *td)
{
	const struct engine_options *o = td->eo;
	struct engine *e = calloc(1, sizeof(*e));

	if (!e)
		return ENOMEM;
	td->io_ops_data = e;
	e->depth = td->o.iodepth;
	if (o->depth && !o->bs)
		return engine_refuse(td, EINVAL, "hitchhike_depth needs hitchhike_bs",
				     "Without groups, iodepth counts reads.");
	if (o->reap && !o->bs)
		return engine_refuse(td, EINVAL, "hitchhike_reap needs hitchhike_bs",
				     "Without groups, set iodepth_batch_complete_min.");
	if (!o->bs)
		choose_batches(td);
	else if (groups_init(td, e))
		return 1;

	e->completions = calloc(e->depth, sizeof(*e->completions));
	e->runs[DDIR_READ] = calloc(2 * e->depth, sizeof(**e->runs));
	e->queued = calloc(td->o.iodepth, sizeof(*e->queued));
	e->groups = calloc(td->o.iodepth, sizeof(*e->groups));
	e->finished = calloc(td->o.iodepth, sizeof(*e->finished));
	if (!e->completions || !e->runs[DDIR_READ] || !e->queued || !e->groups || !e->finished)
		return ENOMEM;
	e->runs[DDIR_WRITE] = e->runs[DDIR_READ] + e->depth;
	return 0;
}

static void engine_cleanup(struct thread_data *td)
{
	struct engine *e = td->io_ops_data;

	if (!e)
		return;
	hitchhike_close(e->queue);
	free(e->completions);
	free(e->runs[DDIR_READ]);
	free(e->queued);
	free(e->groups);
	free(e->finished);
	refill_free(e);
	free(e);
	td->io_ops_data = NULL;
}

static int engine_io_u_init(struct thread_data *td, struct io_u *io_u)
{
	struct engine *e = td->io_ops_data;

	e->groups[io_u->index].io_u = io_u;
	return 0;
}

/* fio frees the buffers next, and after an error reads may still be in flight. */
static void engine_io_u_free(struct thread_data *td, struct io_u fio_unused *io_u)
{
	struct engine *e = td->io_ops_data;

	if (!e)
		return;
	hitchhike_close(e->queue);
	e->queue = NULL;
}

static int open_queue(struct thread_data *td, struct engine *e, int fd)
{
	const struct engine_options *o = td->eo;
	struct hitchhike_options queue_options = {
		.backend = o->backend,
		.depth = e->depth,
		.merge = o->merge,
		.max_files = max(td->files_index, 16U),
		.ring = o->ring,
		.max_workers = o->max_workers,
	};
	struct hitchhike_error error;
	int ret;

	if (o->register_buffers && td->orig_buffer) {
		queue_options.buffers = td->orig_buffer;
		queue_options.buffers_size = td->orig_buffer_size;
		if (e->refill) {
			queue_options.buffers = e->groups[0].io_u->buf;
			queue_options.buffers_size = (size_t)e->depth * e->bs;
		}
	}
	ret = hitchhike_open(&e->queue, fd, &queue_options, &error);
	if (ret)
		return engine_refuse(td, -ret, error.cause, error.remedy);
	/* Nothing else in fio's output would tell. */
	if (getenv("HITCHHIKE_BACKEND") && !strcmp(o->backend, "auto"))
		log_err("fio: hitchhike: HITCHHIKE_BACKEND is set: using %s\n",
			hitchhike_backend(e->queue));
	return 0;
}

/* An NVMe generic device has no cache to bypass, and refuses O_DIRECT. */
static int open_target(struct thread_data *td, struct fio_file *f)
{
	if (f->filetype != FIO_TYPE_CHAR)
		return generic_open_file(td, f);
	f->fd = open(f->file_name, td_write(td) && !read_only ? O_RDWR : O_RDONLY);
	if (f->fd >= 0)
		return 0;
	td_verror(td, errno, "open");
	return 1;
}

static int engine_get_file_size(struct thread_data *td, struct fio_file *f)
{
	struct hitchhike_geometry geometry;
	struct hitchhike_error error;
	int ret;

	if (f->filetype != FIO_TYPE_CHAR || fio_file_size_known(f))
		return generic_get_file_size(td, f);
	if (open_target(td, f))
		return 1;
	ret = hitchhike_get_geometry(f->fd, &geometry, &error);
	close(f->fd);
	f->fd = -1;
	if (ret)
		return engine_refuse(td, -ret, error.cause, error.remedy);
	f->real_file_size = geometry.size;
	fio_file_set_size_known(f);
	return 0;
}

static int engine_open_file(struct thread_data *td, struct fio_file *f)
{
	struct engine *e = td->io_ops_data;
	int file;

	if (open_target(td, f))
		return 1;
	/* fio also opens files to lay them out, before a job has its buffers. */
	f->engine_pos = -1ULL;
	if (!e)
		return 0;

	if (!e->queue) {
		file = open_queue(td, e, f->fd) ? -1 : 0;
	} else {
		file = hitchhike_add_file(e->queue, f->fd);
		if (file < 0)
			td_verror(td, -file, "hitchhike_add_file");
	}
	if (file < 0) {
		int fio_unused ignored = generic_close_file(td, f);

		return 1;
	}
	f->engine_pos = file;
	return 0;
}

static int engine_close_file(struct thread_data *td, struct fio_file *f)
{
	struct engine *e = td->io_ops_data;

	if (e && e->queue && f->engine_pos != -1ULL)
		hitchhike_remove_file(e->queue, f->engine_pos);
	return generic_close_file(td, f);
}

/* Open the queue before the job is timed, unless its file is yet to be made. */
static int engine_post_init(struct thread_data *td)
{
	struct fio_file *f = td->files_index ? td->files[0] : NULL;

	if (!f || access(f->file_name, F_OK))
		return 0;
	return engine_open_file(td, f) || engine_close_file(td, f);
}

int engine_stage(struct engine *e, enum fio_ddir ddir, int file, unsigned int count)
{
	int ret;

	if (!count)
		return 0;
	if (ddir == DDIR_READ)
		ret = hitchhike_read(e->queue, file, e->runs[ddir], count);
	else
		ret = hitchhike_write(e->queue, file, e->runs[ddir], count);
	if (ret < 0)
		return ret;
	return (unsigned int)ret == count ? 0 : -EOVERFLOW;
}

/* The library merges the reads of one call, so the writes among them wait their turn. */
static int end_runs(struct engine *e)
{
	int ret = engine_stage(e, DDIR_READ, e->run_file, e->run_lengths[DDIR_READ]);

	if (!ret)
		ret = engine_stage(e, DDIR_WRITE, e->run_file, e->run_lengths[DDIR_WRITE]);
	e->run_lengths[DDIR_READ] = e->run_lengths[DDIR_WRITE] = 0;
	return ret;
}

static void add_single(struct engine *e, struct io_u *io_u)
{
	struct hitchhike_request *request = &e->runs[io_u->ddir][e->run_lengths[io_u->ddir]++];

	request->offset = io_u->offset;
	request->buffer = io_u->xfer_buf;
	request->length = io_u->xfer_buflen;
	request->tag = (uintptr_t)io_u;
}

/* Flushes and trims, which no backend queues. */
static enum fio_q_status do_inline(struct thread_data *td, struct io_u *io_u)
{
	const struct engine *e = td->io_ops_data;

	if (e->queued_count)
		return FIO_Q_BUSY;
	if (io_u->ddir == DDIR_TRIM)
		do_io_u_trim(td, io_u);
	else if (io_u->file->filetype == FIO_TYPE_CHAR)
		io_u->error = -hitchhike_flush(e->queue, io_u->file->engine_pos);
	else
		do_io_u_sync(td, io_u);
	io_u_mark_submit(td, 1);
	io_u_mark_complete(td, 1);
	return FIO_Q_COMPLETED;
}

static enum fio_q_status engine_queue(struct thread_data *td, struct io_u *io_u)
{
	struct engine *e = td->io_ops_data;
	int file = io_u->file->engine_pos;

	fio_ro_check(td, io_u);
	if (io_u->ddir != DDIR_READ && io_u->ddir != DDIR_WRITE)
		return do_inline(td, io_u);

	if (file != e->run_file) {
		io_u->error = -end_runs(e);
		e->run_file = file;
	}
	/* A replayed log may hold any length. */
	if (e->bs && (!io_u->xfer_buflen || io_u->xfer_buflen % e->bs ||
		      io_u->xfer_buflen > td->o.max_bs[DDIR_READ]))
		io_u->error = EINVAL;
	if (io_u->error)
		return FIO_Q_COMPLETED;

	if (!e->bs)
		add_single(e, io_u);
	else if (e->refill)
		refill_add(td, e, io_u);
	else
		groups_add(td, e, io_u);
	e->queued[e->queued_count++] = io_u;
	return FIO_Q_QUEUED;
}

static int engine_commit(struct thread_data *td)
{
	struct engine *e = td->io_ops_data;
	unsigned int count = e->queued_count;
	struct timespec now;
	int ret;

	if (!count)
		return 0;
	e->queued_count = 0;
	ret = e->refill ? refill_send(td, e) : end_runs(e);
	if (!ret)
		ret = hitchhike_submit(e->queue);
	if (ret)
		return ret;

	io_u_mark_submit(td, count);
	if (!fio_fill_issue_time(td))
		return 0;
	fio_gettime(&now, NULL);
	for (unsigned int i = 0; i < count; i++) {
		e->queued[i]->issue_time = now;
		io_u_queued(td, e->queued[i]);
	}
	if (td->o.read_iolog_file)
		td->last_issue = now;
	return 0;
}

/* fio passes a timeout only with least == 0, and then it is zero. */
static int engine_getevents(struct thread_data *td, unsigned int least,
			    unsigned int most,
			    const struct timespec fio_unused *timeout)
{
	struct engine *e = td->io_ops_data;

	if (!e->queue)
		return 0;
	if (e->bs)
		return groups_reap(td, e, least, most);
	return hitchhike_reap(e->queue, e->completions, least, most);
}

static struct io_u *engine_event(struct thread_data *td, int index)
{
	const struct engine *e = td->io_ops_data;
	const struct hitchhike_completion *done;
	struct io_u *io_u;

	if (e->bs)
		return e->finished[index];
	done = &e->completions[index];
	io_u = (struct io_u *)(uintptr_t)done->tag;
	if (done->result < 0)
		io_u->error = -done->result;
	else
		io_u->resid = io_u->xfer_buflen - done->result;
	return io_u;
}

static struct ioengine_ops ioengine = {
	.name = "hitchhike",
	.version = FIO_IOOPS_VERSION,
	.flags = FIO_ASYNCIO_SYNC_TRIM | FIO_ASYNCIO_SETS_ISSUE_TIME | FIO_NO_OFFLOAD,
	.init = engine_init,
	.post_init = engine_post_init,
	.io_u_init = engine_io_u_init,
	.io_u_free = engine_io_u_free,
	.prep = groups_prep,
	.queue = engine_queue,
	.commit = engine_commit,
	.getevents = engine_getevents,
	.event = engine_event,
	.cleanup = engine_cleanup,
	.open_file = engine_open_file,
	.close_file = engine_close_file,
	.get_file_size = engine_get_file_size,
	.options = options,
	.option_struct_size = sizeof(struct engine_options),
};

static void fio_init register_engine(void)
{
	register_ioengine(&ioengine);
}

static void fio_exit unregister_engine(void)
{
	unregister_ioengine(&ioengine);
}
