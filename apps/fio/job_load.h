/* SPDX-License-Identifier: GPL-2.0 */
/* The load that a job offers, whatever its engine: when its I/Os are due, and Zipf's offsets. */
#ifndef FIO_JOB_LOAD_H
#define FIO_JOB_LOAD_H

#include <stdbool.h>
#include <stdint.h>

#include "zipf.h"

struct io_u;
struct thread_data;

struct job_load {
	bool paced;
	bool scheduled, ramping; /* whether origin_ns is set, and was set during the ramp */
	uint64_t origin_ns;
	double elapsed_ns; /* from then until the next I/O is due */
	/* By a log's own clock: the entry last read, the piece being issued, and the first one */
	uint64_t log_ns, piece_ns, first_piece_ns;
	struct zipf zipf;
	uint64_t random;
};

/* Before the job's first I/O. Returns nonzero if it has failed the job. */
int job_load_init(struct thread_data *td);

/*
 * Wait until a unit is due, reaping meanwhile, and have its latencies count from then.
 * Returns false if the job has ended first.
 */
bool job_load_wait(struct thread_data *td, struct io_u *io_u);

/* One of so many blocks, under hitchhike_zipf. */
uint64_t job_load_block(struct thread_data *td, uint64_t blocks);

#endif
