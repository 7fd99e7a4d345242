// SPDX-License-Identifier: MIT
#include "histogram.h"

void histogram_merge(struct histogram *total, const struct histogram *part)
{
	for (unsigned int i = 0; i < sizeof(part->buckets) / sizeof(*part->buckets); i++)
		total->buckets[i] += part->buckets[i];
	total->count += part->count;
	total->sum += part->sum;
	if (part->max > total->max)
		total->max = part->max;
}

uint64_t histogram_percentile(const struct histogram *histogram, unsigned int thousandths)
{
	uint64_t bucket = 0, seen = histogram->buckets[0], shift, middle;

	while (seen * 1000 < histogram->count * thousandths)
		seen += histogram->buckets[++bucket];
	shift = bucket < HISTOGRAM_WIDTH ? 0 : bucket / HISTOGRAM_WIDTH - 1;
	middle = ((bucket - shift * HISTOGRAM_WIDTH) << shift) + (UINT64_C(1) << shift) / 2;
	return middle < histogram->max ? middle : histogram->max;
}
