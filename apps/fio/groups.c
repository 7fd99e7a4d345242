// SPDX-License-Identifier: GPL-2.0
/* Grouped accounting: one of fio's I/O units stands for many reads. */
#include <errno.h>

#include <fio.h>
#include <verify.h>

#include "engine.h"

int groups_init(struct thread_data *td, struct engine *e)
{
	const struct engine_options *o = td->eo;
	unsigned long long unit = td_max_bs(td), reads = unit / o->bs;
	unsigned long long depth = reads * td->o.iodepth;

	if (unit % o->bs || td_min_bs(td) != unit || unit > INT_MAX)
		return engine_refuse(td, EINVAL, "bs is not one multiple of hitchhike_bs",
				     "Set bs to hitchhike_bs times the reads in a group.");
	if ((o->reap ? o->depth : depth) > HITCHHIKE_MAX_DEPTH)
		return engine_refuse(td, EINVAL, "too many reads would be in flight",
				     "Lower iodepth: it counts groups, not reads.");
	e->bs = td->grouped_bs = o->bs;
	e->depth = depth;
	e->short_group = reads;
	/* verify looks for a unit's data where fio put the unit. */
	e->scatter = td_random(td) && td->o.verify == VERIFY_NONE;
	e->zipf = td->o.hitchhike_zipf.u.f ? &td->load.zipf : NULL;
	e->paced = td->load.paced;
	e->random = random_state(td->rand_seeds[FIO_RAND_BLOCK_OFF], 0);

	if (e->scatter && td->o.random_distribution != FIO_RAND_DIST_RANDOM)
		return engine_refuse(td, EINVAL, "random_distribution would place groups, not reads",
				     "Use hitchhike_zipf, or leave out hitchhike_bs.");
	if (e->zipf && td_random(td) && (!e->scatter || (td_write(td) && !groups_mix(td))))
		return engine_refuse(td, EINVAL, "hitchhike_zipf cannot place groups that must stay whole",
				     "Leave out hitchhike_bs, or verify.");
	if (o->reap)
		return refill_init(td, e);
	if (!o->depth || o->depth == depth)
		return 0;
	if (o->depth > depth || o->depth <= depth - reads)
		return engine_refuse(td, EINVAL, "hitchhike_depth does not match iodepth",
				     "Set iodepth to hitchhike_depth over the reads in a group, rounded up.");
	if (!e->scatter || (td_write(td) && !groups_mix(td)) || td_trim(td))
		return engine_refuse(td, EINVAL,
				     "a short group would skip blocks that this job needs",
				     "Make hitchhike_depth a multiple of the group, or use rw=randread without verify.");
	e->depth = o->depth;
	e->short_group = reads - (depth - o->depth);
	return 0;
}

/* Other writes stay where fio put them, so that a job covers what it claims to. */
static bool scattered(const struct thread_data *td, const struct io_u *io_u)
{
	const struct engine *e = td->io_ops_data;

	return e->scatter && (io_u->ddir == DDIR_READ || groups_mix(td));
}

int groups_prep(struct thread_data *td, struct io_u *io_u)
{
	const struct engine *e = td->io_ops_data;

	if (scattered(td, io_u) && io_u->index == td->o.iodepth - 1)
		io_u->xfer_buflen = io_u->buflen =
			min(io_u->buflen, (unsigned long long)e->short_group * e->bs);
	return 0;
}

void groups_add(struct thread_data *td, struct engine *e, struct io_u *io_u)
{
	struct hitchhike_request *requests = &e->runs[io_u->ddir][e->run_lengths[io_u->ddir]];
	struct group *group = &e->groups[io_u->index];
	uint64_t bs = e->bs, random = e->random, base = io_u->file->file_offset;
	uint64_t blocks = groups_blocks(io_u->file, bs), tag = io_u->index;
	size_t count = io_u->xfer_buflen / bs;
	char *buffer = io_u->xfer_buf;

#pragma GCC unroll 4
	for (size_t i = 0; i < count; i++, buffer += bs, tag += 1ULL << 32) {
		requests[i].buffer = buffer;
		requests[i].length = bs;
		requests[i].tag = tag;
	}
	group->scattered = scattered(td, io_u);
	if (group->scattered && e->zipf) {
		group->random = td->load.random;
		for (size_t i = 0; i < count; i++)
			requests[i].offset = base + job_load_block(td, blocks) * bs;
	} else if (group->scattered) {
		group->random = random;
#pragma GCC unroll 4
		for (size_t i = 0; i < count; i++)
			requests[i].offset = base + random_below(&random, blocks) * bs;
		e->random = random;
	} else {
		for (size_t i = 0; i < count; i++)
			requests[i].offset = io_u->offset + i * bs;
	}
	group->unfinished = count;
	e->run_lengths[io_u->ddir] += count;
	/* fio counts the unit as one. */
	td->window_ios[io_u->ddir] += count - 1;
}

/* A short read fails too: fio could not resume a group with a gap in it. */
static void fail_group(struct engine *e, const struct hitchhike_completion *done)
{
	const struct group *group = &e->groups[(uint32_t)done->tag];
	struct io_u *io_u = group->io_u;
	uint64_t random = group->random, block = 0;

	if (io_u->error)
		return;
	io_u->error = done->result < 0 ? -done->result : EIO;
	if (!group->scattered)
		return;
	/* fio reports the unit's offset, which was never read. Draw the read's again. */
	for (uint64_t i = 0; i <= done->tag >> 32; i++)
		block = e->zipf ? zipf_block(e->zipf, &random) :
				  random_below(&random, groups_blocks(io_u->file, e->bs));
	io_u->offset = io_u->file->file_offset + block * e->bs;
}

static void count_off(struct engine *e, size_t count)
{
	struct group *groups = e->groups;
	const struct hitchhike_completion *done = e->completions;
	int32_t bs = e->bs;

#pragma GCC unroll 4
	for (size_t i = 0; i < count; i++) {
		struct group *group = &groups[(uint32_t)done[i].tag];

		if (fio_unlikely(done[i].result != bs))
			fail_group(e, &done[i]);
		if (fio_unlikely(!--group->unfinished))
			e->finished[e->finished_count++] = group->io_u;
	}
}

static int reap_whole(struct engine *e, bool wait)
{
	int ret = hitchhike_reap(e->queue, e->completions, wait ? e->short_group : 0, e->depth);

	if (ret < 0)
		return ret;
	count_off(e, ret);
	return 0;
}

int groups_reap(struct thread_data *td, struct engine *e, unsigned int least,
		unsigned int most)
{
	e->finished_count -= e->delivered;
	memmove(e->finished, e->finished + e->delivered,
		e->finished_count * sizeof(*e->finished));
	e->delivered = 0;

	while (e->finished_count < most && hitchhike_pending(e->queue)) {
		int ret = e->refill ? refill_reap(td, e, least) : reap_whole(e, least);

		if (ret)
			return ret;
		if (e->finished_count >= least)
			break;
	}
	e->delivered = min(e->finished_count, most);
	return e->delivered;
}
