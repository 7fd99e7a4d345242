// SPDX-License-Identifier: GPL-2.0-only
/*
 * Running chains, and holding what comes back against the native step. --oracle says
 * where that gets its blocks: "stamp" or "pread". With "own" it is not run, and a
 * chain only must not have seen another file's data.
 */
#include "chains.h"

#define RANDOM_STEPS	8

static unsigned int most_chains(void)
{
	return opt.count ?: MAX_SEGMENTS;
}

struct bind_args bind_args(void)
{
	static const char *const places[] = { "host", "device", "select" };
	struct bind_args args = { sizeof(args), open_step(), sizeof(struct walk), 0, 0 };

	while (strcmp(opt.place, places[args.place]))
		CHECK(++args.place < ARRAY_SIZE(places));
	return args;
}

void chaser_open(struct chaser *c)
{
	struct chain *chains;

	c->fd = open_target();
	c->size = opt.depth * most_chains() * sizeof(*chains);
	c->runs = calloc(opt.depth, sizeof(*c->runs));
	chains = map_memory(c->size);
	for (size_t i = 0; i < opt.depth; i++)
		c->runs[i].chains = chains + i * most_chains();
	queue_open(&c->q, c->fd, chains, c->size);
}

int chaser_bind(struct chaser *c, int fd, const void *args)
{
	int res;

	prep_command(&c->q.ring, URING_BIND, fd, (void *)args, 0);
	run_wait(c, &res);
	return res;
}

/* A chain of so many steps, which goes round the path. */
void run_add(struct run *run, const uint64_t *path, unsigned int nr, unsigned int wanted)
{
	struct walk *walk = &run->first[run->nr];
	struct chain *chain = &run->chains[run->nr];

	CHECK(run->nr < most_chains());
	*walk = (struct walk){ .hash = random(), .base = opt.base, .length = opt.length ?: 512,
			       .wanted = wanted };
	for (unsigned int i = 0; i < MAX_PATH; i++)
		walk->path[i] = path[i % nr];
	memset(chain->block, 0xa5, walk->length);
	chain->walk = *walk;
	run->segs[run->nr++] = (struct segment){ path[0], (uintptr_t)chain, walk->length, -1, 0 };
}

static uint64_t random_offset(void)
{
	uint64_t length = opt.length ?: 512;
	uint64_t offset = length * random_below(opt.size / length);

	switch (opt.wild ? random_below(40) : 40) {
	case 0:
		return offset + 1 + random_below(511);
	case 1:
		return opt.size + offset;
	case 2:
		return opt.size - length + opt.block;
	case 3:
		return -offset - opt.block;
	case 4:
		return offset | 1ULL << (32 + random_below(32));
	default:
		return offset;
	}
}

void run_add_random(struct run *run)
{
	uint64_t path[RANDOM_STEPS];

	run->nr = 0;
	for (unsigned int left = opt.count ?: 1 + random_below(MAX_SEGMENTS); left; left--) {
		bool cycle = opt.wild && !random_below(50);

		for (size_t i = 0; i < RANDOM_STEPS; i++)
			path[i] = random_offset();
		run_add(run, path, cycle ? 2 : RANDOM_STEPS,
			cycle ? UINT32_MAX : 1 + random_below(RANDOM_STEPS));
	}
}

struct io_uring_sqe *run_prepare(struct chaser *c, struct run *run)
{
	struct io_uring_sqe *sqe =
		prep_command(&c->q.ring, URING_RUN, c->binding, run->segs, run->nr);

	sqe->uring_cmd_flags = IORING_URING_CMD_FIXED;
	sqe->flags = strstr(opt.via, "async") ? IOSQE_ASYNC : 0;
	io_uring_sqe_set_data(sqe, run);
	return sqe;
}

/* Submit what is prepared, and wait for one completion. */
struct run *run_wait(struct chaser *c, int *res)
{
	uint64_t data;

	submit_sqes(&c->q);
	*res = next_completion(&c->q, &data);
	return (struct run *)data;
}

static void oracle_read(struct chaser *c, char *block, uint32_t length, uint64_t offset)
{
	if (!strcmp(opt.oracle, "pread")) {
		if (pread(c->fd, block, length, offset) == length)
			return;
	} else if (offset < opt.size && length <= opt.size - offset && !(offset % opt.block)) {
		stamp(block, opt.base + offset, length);
		return;
	}
	errx(1, "a step ran on the block at %lu, which cannot be read", offset);
}

static void chain_verify(struct chaser *c, const struct segment *seg, const struct chain *chain,
			 struct walk walk)
{
	static char block[PAGE] __attribute__((aligned(PAGE)));
	struct step step = { block, &walk, walk.path[0] };
	bool finished = seg->result & FINISHED, more = true;
	int steps = seg->result & ~FINISHED;

	if (steps > 64 || chain->walk.foreign)
		errx(1, "a chain ran %d steps, and saw %u foreign words", steps, chain->walk.foreign);
	if (!strcmp(opt.oracle, "own"))
		return;

	for (int i = 0; i < steps; i++) {
		CHECK(more);
		oracle_read(c, block, walk.length, step.offset);
		more = walk_step(&step);
	}
	if (finished == more || memcmp(&walk, &chain->walk, sizeof(walk)))
		errx(1, "a chain has the wrong state or result after %d steps", steps);
	if (finished ? memcmp(block, chain->block, walk.length) : seg->offset != step.offset)
		errx(1, "a chain has the wrong block or offset after %d steps", steps);
}

void run_verify(struct chaser *c, struct run *run, int res)
{
	for (unsigned int i = 0; i < run->nr; i++) {
		if (run->segs[i].result == -ECANCELED && strcmp(opt.place, "host"))
			continue;
		errno = -run->segs[i].result;
		CHECK(run->segs[i].result >= 0);
		chain_verify(c, &run->segs[i], &run->chains[i], run->first[i]);
		res -= !!(run->segs[i].result & FINISHED);
	}
	CHECK(!res);
}
