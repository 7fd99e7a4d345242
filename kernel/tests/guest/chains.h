/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef CHAINS_H
#define CHAINS_H

#include "hht.h"
#include "walk.h"

#define URING_BIND	0x48490010
#define URING_RUN	0x48490011
#define FINISHED	(1 << 30)

struct bind_args {
	uint32_t size;
	int32_t program;
	uint32_t state_size, place, patience_ns;
};

struct chain {
	char block[PAGE];
	union {
		struct walk walk;
		char state[PAGE];
	};
};

/* One request. */
struct run {
	struct segment segs[MAX_SEGMENTS];
	struct walk first[MAX_SEGMENTS];
	unsigned int nr;
	struct chain *chains;
};

struct chaser {
	struct queue q;
	int fd, binding;
	struct run *runs;	/* --depth of them */
	size_t size;		/* of the registered buffer */
};

/* chains.c */
void chaser_open(struct chaser *c);
struct bind_args bind_args(void);
int chaser_bind(struct chaser *c, int fd, const void *args);
void run_add(struct run *run, const uint64_t *path, unsigned int nr, unsigned int wanted);
void run_add_random(struct run *run);
struct io_uring_sqe *run_prepare(struct chaser *c, struct run *run);
struct run *run_wait(struct chaser *c, int *res);
void run_verify(struct chaser *c, struct run *run, int res);

#endif
