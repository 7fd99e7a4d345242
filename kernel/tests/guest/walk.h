/* SPDX-License-Identifier: GPL-2.0-only */
/* The tests' step, which walk.c has. It is compiled to eBPF too. */
#ifndef WALK_H
#define WALK_H

#include <stdint.h>

#define MAX_PATH	128

struct step {
	const void *block;
	void *state;
	uint64_t offset;
};

struct walk {
	uint64_t hash;		/* of all that it has been shown */
	uint64_t base;		/* the stamp at offset 0 */
	uint32_t length;	/* of a block */
	uint32_t foreign;	/* words that were neither their stamps nor zero */
	uint32_t steps;
	uint32_t wanted;
	uint64_t path[MAX_PATH];
};

int walk_step(struct step *step);

#endif
