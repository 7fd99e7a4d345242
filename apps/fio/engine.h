/* SPDX-License-Identifier: GPL-2.0 */
/* What the parts of the hitchhike engine share. */
#ifndef FIO_HITCHHIKE_ENGINE_H
#define FIO_HITCHHIKE_ENGINE_H

#include <fio.h>
#include <hitchhike.h>

#include "random.h"

struct engine_options {
	void *pad; /* fio keeps the thread_data here */
	char *backend;
	char *ring;
	unsigned int merge;
	unsigned int max_workers;
	unsigned int register_buffers;
	unsigned long long bs;
	unsigned int depth;
	unsigned int reap;
};

/*
 * An I/O unit in grouped accounting. The tag of a read has its unit's index in
 * the low half, and its own place in the unit in the high half.
 */
struct group {
	struct io_u *io_u;
	unsigned int unfinished;
	bool scattered;
	uint64_t random; /* the state that its offsets came from */
};

struct engine {
	struct hitchhike_queue *queue;
	unsigned int depth;
	struct hitchhike_completion *completions;

	/* The reads and the writes of one file that the library is yet to be given */
	struct hitchhike_request *runs[2];
	unsigned int run_lengths[2];
	int run_file;

	/* Units queued since the last commit */
	struct io_u **queued;
	unsigned int queued_count;

	/* Grouped accounting; bs is zero without it */
	unsigned int bs;
	unsigned int short_group; /* reads in the last unit */
	bool scatter, paced;
	const struct zipf *zipf; /* the job's, unless its offsets are uniform */
	uint64_t random;
	struct group *groups;
	struct io_u **finished;
	unsigned int finished_count;
	unsigned int delivered; /* of those, by the last getevents */
	struct refill *refill;	/* with hitchhike_reap */
};

/* Fail the job. Returns 1, as fio's hooks do on failure. */
int engine_refuse(struct thread_data *td, int code, const char *cause,
		  const char *remedy);

/* Give the library the first requests of a run. Returns zero, or a negative errno. */
int engine_stage(struct engine *e, enum fio_ddir ddir, int file, unsigned int count);

/* groups.c */
int groups_init(struct thread_data *td, struct engine *e);
int groups_prep(struct thread_data *td, struct io_u *io_u);
void groups_add(struct thread_data *td, struct engine *e, struct io_u *io_u);
int groups_reap(struct thread_data *td, struct engine *e, unsigned int least,
		unsigned int most);

static inline uint64_t groups_blocks(const struct fio_file *f, uint64_t bs)
{
	return min(f->io_size, f->real_file_size - f->file_offset) / bs;
}

static inline uint64_t groups_block(struct thread_data *td, struct engine *e, uint64_t blocks)
{
	return e->zipf ? job_load_block(td, blocks) : random_below(&e->random, blocks);
}

/* Whether a job's writes are of a mix, with no claim to cover the file. */
static inline bool groups_mix(const struct thread_data *td)
{
	return td_rw(td) && td->o.norandommap;
}

/* refill.c */
int refill_init(struct thread_data *td, struct engine *e);
void refill_free(struct engine *e);
void refill_add(struct thread_data *td, struct engine *e, struct io_u *io_u);
/* Submit as many of the waiting reads as the queue has room for. */
int refill_send(struct thread_data *td, struct engine *e);
/* Take completions once, add to e->finished, and send reads in their places. */
int refill_reap(struct thread_data *td, struct engine *e, bool wait);

#endif
