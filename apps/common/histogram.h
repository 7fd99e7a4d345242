/* SPDX-License-Identifier: MIT */
/* Latencies in 64 buckets for each power of two, as fio keeps them. */
#pragma once

#include <stdint.h>

enum { HISTOGRAM_BITS = 6, HISTOGRAM_WIDTH = 1 << HISTOGRAM_BITS };

/* Starts as zeros. */
struct histogram {
	uint64_t count, sum, max;
	uint64_t buckets[(65 - HISTOGRAM_BITS) * HISTOGRAM_WIDTH];
};

static inline void histogram_add_many(struct histogram *histogram, uint64_t value, uint64_t count)
{
	unsigned int shift = 63 - __builtin_clzll(value | HISTOGRAM_WIDTH) - HISTOGRAM_BITS;

	histogram->buckets[shift * HISTOGRAM_WIDTH + (value >> shift)] += count;
	histogram->count += count;
	histogram->sum += value * count;
	if (value > histogram->max)
		histogram->max = value;
}

static inline void histogram_add(struct histogram *histogram, uint64_t value)
{
	histogram_add_many(histogram, value, 1);
}

void histogram_merge(struct histogram *total, const struct histogram *part);

/*
 * The least value that so many thousandths of the values do not exceed. It is given as the
 * middle of its bucket, or the maximum if that is less, and so is within 0.8% of the truth.
 */
uint64_t histogram_percentile(const struct histogram *histogram, unsigned int thousandths);
