/* SPDX-License-Identifier: MIT */
/*
 * Blocks by Zipf's law: that of rank k is drawn in proportion to 1 / k^theta, exactly.
 * The ranks are spread over the range, in the same way for every seed and thread.
 */
#pragma once

#include <stdint.h>

#define ZIPF_MOST_THETA 10

struct zipf {
	uint64_t blocks, stride;
	double theta;
	double least, most; /* of the area under the curve that a draw picks from */
	double sure;	    /* how far below its rank a draw is accepted without a test */
};

void zipf_start(struct zipf *zipf, uint64_t blocks, double theta);

/* `random` is a state of random_below(). */
uint64_t zipf_block(const struct zipf *zipf, uint64_t *random);
