// SPDX-License-Identifier: MIT
#include <errno.h>
#include <stdlib.h>

#include "parts.h"

#define DIGIT_BITS 8
#define DIGITS (1 << DIGIT_BITS)
/* Sorting takes as much room again. */
#define MAX_PARTS (SIZE_MAX / (2 * sizeof(struct hh_part)))

/* Returns more than MAX_PARTS if there are too many to count. */
static uint64_t count_parts(struct hitchhike_row *rows, size_t count, struct hh_grid grid)
{
	int shift = __builtin_ctzll(grid.cell);
	uint64_t total = 0;

	for (size_t i = 0; i < count && total <= MAX_PARTS; i++) {
		uint64_t offset = rows[i].offset, length = rows[i].length, end = offset + length;

		rows[i].result = (offset | length | end) > INT64_MAX ? -EINVAL : (int64_t)length;
		if (rows[i].result > 0)
			total += ((end - 1) >> shift) - (offset >> shift) + 1;
	}
	return total;
}

static bool in_order(const struct hh_part *parts, size_t count)
{
	for (size_t i = 1; i < count; i++)
		if (parts[i].offset < parts[i - 1].offset)
			return false;
	return true;
}

static void sort_by_digit(const struct hh_part *from, struct hh_part *to, size_t count, int shift)
{
	size_t places[DIGITS] = { 0 }, next = 0;

	for (size_t i = 0; i < count; i++)
		places[(from[i].offset >> shift) % DIGITS]++;
	for (size_t digit = 0; digit < DIGITS; digit++) {
		size_t many = places[digit];

		places[digit] = next;
		next += many;
	}
	for (size_t i = 0; i < count; i++)
		to[places[(from[i].offset >> shift) % DIGITS]++] = from[i];
}

/*
 * Returns where the parts end up. By radix, since qsort's comparisons would cost
 * about as much as the reads. bits has every bit that any offset has.
 */
static struct hh_part *sort(struct hh_part *parts, struct hh_part *spare, size_t count,
			    uint64_t bits, uint64_t block)
{
	if (in_order(parts, count))
		return parts;
	for (int shift = __builtin_ctzll(block); shift < 64 && bits >> shift; shift += DIGIT_BITS) {
		struct hh_part *sorted = spare;

		sort_by_digit(parts, sorted, count, shift);
		spare = parts;
		parts = sorted;
	}
	return parts;
}

int hh_cut_rows(struct hh_parts *parts, struct hitchhike_row *rows, size_t count,
		struct hh_grid grid)
{
	uint64_t total = count_parts(rows, count, grid), bits = 0;
	struct hh_part *part;

	*parts = (struct hh_parts){ 0 };
	if (!total)
		return 0;
	part = parts->memory = total > MAX_PARTS ? NULL : malloc(2 * total * sizeof(*part));
	if (!part)
		return -ENOMEM;
	for (struct hitchhike_row *row = rows; row < rows + count; row++) {
		uint64_t end = row->offset + row->length;

		if (row->result <= 0)
			continue;
		for (uint64_t offset = row->offset; offset < end; offset = hh_cell_end(offset, grid)) {
			*part++ = (struct hh_part){ offset, row };
			bits |= offset;
		}
	}
	parts->first = sort(parts->memory, part, total, bits, grid.block);
	parts->end = parts->first + total;
	return 0;
}
