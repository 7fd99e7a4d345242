// SPDX-License-Identifier: MIT
/*
 * The method is rejection-inversion, by Hörmann and Derflinger (ACM TOMACS, 1996). A point is
 * drawn under the curve 1 / x^theta. Each rank owns the strip around it, which is a little larger
 * than its weight, and the draw is made again if it falls in the excess.
 */
#include <math.h>

#include "random.h"
#include "zipf.h"

#define GOLDEN_SECTION 0.6180339887498949

static double weight(const struct zipf *zipf, double rank)
{
	return pow(rank, -zipf->theta);
}

/* The area under the curve from 1 to x. expm1() keeps its digits where theta is near 1. */
static double area(const struct zipf *zipf, double x)
{
	double power = 1 - zipf->theta;

	return power ? expm1(power * log(x)) / power : log(x);
}

static double end_of_area(const struct zipf *zipf, double size)
{
	double power = 1 - zipf->theta;

	return exp(power ? log1p(power * size) / power : size);
}

static uint64_t common_divisor(uint64_t a, uint64_t b)
{
	return b ? common_divisor(b, a % b) : a;
}

void zipf_start(struct zipf *zipf, uint64_t blocks, double theta)
{
	zipf->blocks = blocks;
	zipf->theta = theta;
	zipf->least = area(zipf, 1.5) - 1;
	zipf->most = area(zipf, blocks + 0.5);
	zipf->sure = 2 - end_of_area(zipf, area(zipf, 2.5) - weight(zipf, 2));
	/* Its multiples meet every block once, and neighbours in rank lie far apart. */
	zipf->stride = blocks * GOLDEN_SECTION;
	while (common_divisor(zipf->stride, blocks) != 1)
		zipf->stride++;
}

static uint64_t draw_rank(const struct zipf *zipf, uint64_t *random)
{
	for (;;) {
		double share = random_below(random, UINT64_C(1) << 53) * 0x1p-53;
		double size = zipf->least + share * (zipf->most - zipf->least);
		double x = end_of_area(zipf, size);
		uint64_t rank = x < 1.5 ? 1 : x < zipf->blocks ? (uint64_t)(x + 0.5) : zipf->blocks;

		if (rank - x <= zipf->sure || size >= area(zipf, rank + 0.5) - weight(zipf, rank))
			return rank;
	}
}

uint64_t zipf_block(const struct zipf *zipf, uint64_t *random)
{
	return (unsigned __int128)draw_rank(zipf, random) * zipf->stride % zipf->blocks;
}
