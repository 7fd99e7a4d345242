// SPDX-License-Identifier: GPL-2.0
/*
 * fio's own rate_iops drains the queue before it sleeps, and times each I/O from when fio got
 * round to it. So a stall delays the I/Os behind it, and shows in the latency of none of them.
 */
#include <errno.h>

#include <fio.h>

#include "job_window.h"
#include "pace.h"
#include "random.h"

static double rate_of(const struct thread_data *td)
{
	return td->o.hitchhike_rate.u.f;
}

int job_load_init(struct thread_data *td)
{
	const struct thread_options *o = &td->o;

	td->load.paced = rate_of(td) || o->hitchhike_on_time;
	td->load.random = random_state(td->rand_seeds[FIO_RAND_BLOCK_OFF], 1);
	if (td->load.paced && (o->io_submit_mode == IO_MODE_OFFLOAD || o->disable_lat)) {
		td_verror(td, EINVAL, "hitchhike_rate and hitchhike_on_time need latencies, and no offload");
		return 1;
	}
	if (o->hitchhike_zipf.u.f && (o->random_distribution != FIO_RAND_DIST_RANDOM || !o->norandommap)) {
		td_verror(td, EINVAL, "hitchhike_zipf needs norandommap, and no random_distribution");
		return 1;
	}
	return 0;
}

/* What the ramp has left undone is not held against the measurement. */
static uint64_t due_ns(struct thread_data *td, uint64_t now)
{
	struct job_load *load = &td->load;
	bool ramping = !ramp_time_over(td);

	if (!load->scheduled || (load->ramping && !ramping)) {
		load->scheduled = true;
		load->ramping = ramping;
		load->origin_ns = now;
		load->elapsed_ns = 0;
		load->first_piece_ns = load->piece_ns;
	}
	/* From the times themselves: fio's gaps are rounded, and a skipped entry loses its own. */
	if (!rate_of(td) && !td->o.no_stall && load->piece_ns > load->first_piece_ns)
		load->elapsed_ns = 100.0 * (load->piece_ns - load->first_piece_ns) / td->o.replay_time_scale;
	if (!ramping && td->runstate == TD_RAMP)
		td_set_runstate(td, TD_RUNNING);
	return load->origin_ns + (uint64_t)load->elapsed_ns;
}

static bool has_ended(struct thread_data *td)
{
	if (td->o.timeout && !in_ramp_time(td) && utime_since_now(&td->epoch) >= td->o.timeout)
		fio_mark_td_terminate(td);
	return td->terminate || td->error;
}

bool job_load_wait(struct thread_data *td, struct io_u *io_u)
{
	uint64_t now = job_now_ns(), due;

	if (!ddir_rw(io_u->ddir))
		return true;
	while (now < (due = due_ns(td, now))) {
		if (has_ended(td))
			return false;
		td_io_commit(td);
		if (td->io_u_in_flight && io_u_queued_complete(td, 0) < 0)
			return false;
		if (td->flags & TD_F_REGROW_LOGS)
			regrow_logs(td);
		now = job_now_ns();
		if (now < due) {
			pace_rest(due - now, !td->io_u_in_flight);
			now = job_now_ns();
		}
	}
	io_u->start_time = job_time_at(due);
	if (rate_of(td))
		td->load.elapsed_ns += job_ios_in(td, 1, io_u->xfer_buflen) * NS_PER_SECOND / rate_of(td);
	return true;
}

uint64_t job_load_block(struct thread_data *td, uint64_t blocks)
{
	struct job_load *load = &td->load;

	if (load->zipf.blocks != blocks)
		zipf_start(&load->zipf, blocks, td->o.hitchhike_zipf.u.f);
	return zipf_block(&load->zipf, &load->random);
}
