/* SPDX-License-Identifier: MIT */
/*
 * A part is as much of a row as lies in one cell, and cells divide a file evenly.
 * No read crosses a cell's edge, so one read serves the whole of a part.
 */
#ifndef HITCHHIKE_PARTS_H
#define HITCHHIKE_PARTS_H

#include "hitchhike.h"

/* Both sizes are powers of two, and a cell is one block or more. */
struct hh_grid {
	uint64_t block, cell;
};

struct hh_part {
	uint64_t offset;
	struct hitchhike_row *row;
};

struct hh_parts {
	struct hh_part *first, *end; /* in the order of their first blocks */
	void *memory;		     /* free() it */
};

/*
 * Returns zero or -ENOMEM. Each row's result becomes its length, or -EINVAL if
 * no file can reach that far, and then it has no parts.
 */
int hh_cut_rows(struct hh_parts *parts, struct hitchhike_row *rows, size_t count,
		struct hh_grid grid);

static inline uint64_t hh_cell_end(uint64_t offset, struct hh_grid grid)
{
	return (offset | (grid.cell - 1)) + 1;
}

static inline uint64_t hh_part_end(const struct hh_part *part, struct hh_grid grid)
{
	uint64_t of_row = part->row->offset + part->row->length;
	uint64_t of_cell = hh_cell_end(part->offset, grid);

	return of_row < of_cell ? of_row : of_cell;
}

#endif
