// SPDX-License-Identifier: MIT
/*
 * hitchhike_gather. It reads through a second queue into memory of its own, which
 * that queue can register, and so touches neither the caller's requests nor their
 * buffers. The memory is divided into trays. Each holds the reads of one call to
 * hitchhike_read, and is loaded again when all of them have been delivered.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "backend.h"
#include "parts.h"

/* The fast path's longest read. No larger chunk of a volume ends inside such a cell. */
#define CELL_SIZE (32 << 10)
/* A tray's room for each of its reads. It counts against 'ulimit -l'. */
#define ROOM 4096

struct span {
	const struct hh_part *first, *end;
};

struct hh_gatherer {
	struct hitchhike_queue *queue;
	int file; /* the caller's number for that queue's one file, or -1 */
	struct hh_grid grid;

	char *memory;
	size_t tray_size, trays, merge;
	unsigned int *undelivered; /* of each tray */
	unsigned int *empty_trays;
	size_t empty_count;

	/* merge of each to a tray. A request's tag is its index. */
	struct hitchhike_request *requests;
	struct span *spans;
	struct hitchhike_completion *completions;
};

void hh_gatherer_free(struct hh_gatherer *g)
{
	if (!g || (g->queue && !hh_drain(g->queue)))
		return;
	hitchhike_close(g->queue);
	if (g->memory != MAP_FAILED)
		munmap(g->memory, g->trays * g->tray_size);
	free(g->undelivered);
	free(g->empty_trays);
	free(g->requests);
	free(g->spans);
	free(g->completions);
	free(g);
}

int hh_gatherer_detach(struct hh_gatherer *g, int file)
{
	int ret;

	if (!g || file < 0 || g->file != file)
		return 0;
	ret = hitchhike_remove_file(g->queue, 0);
	if (!ret)
		g->file = -1;
	return ret;
}

static bool allocate(struct hh_gatherer *g, const struct hitchhike_options *o, uint64_t cell)
{
	g->merge = o->merge;
	g->trays = o->depth / o->merge;
	g->tray_size = o->merge * ROOM > cell ? o->merge * ROOM : cell;
	g->memory = mmap(NULL, g->trays * g->tray_size, PROT_READ | PROT_WRITE,
			 MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	/* Before Linux 6.5, a fork could lose one of several reads into a page that it shares. */
	if (g->memory != MAP_FAILED)
		madvise(g->memory, g->trays * g->tray_size, MADV_WIPEONFORK);
	g->undelivered = calloc(g->trays, sizeof(*g->undelivered));
	g->empty_trays = calloc(g->trays, sizeof(*g->empty_trays));
	g->requests = calloc(o->depth, sizeof(*g->requests));
	g->spans = calloc(o->depth, sizeof(*g->spans));
	g->completions = calloc(o->depth, sizeof(*g->completions));
	return g->memory != MAP_FAILED && g->undelivered && g->empty_trays && g->requests &&
	       g->spans && g->completions;
}

static void drop(struct hitchhike_queue *q)
{
	hh_gatherer_free(q->gatherer);
	q->gatherer = NULL;
}

static int start(struct hitchhike_queue *q, int fd, uint64_t cell)
{
	struct hitchhike_options options = q->options;
	struct hh_gatherer *g = calloc(1, sizeof(*g));
	int ret = -ENOMEM;

	drop(q);
	if (g && allocate(g, &options, cell)) {
		options.buffers = g->memory;
		options.buffers_size = g->trays * g->tray_size;
		options.max_files = 1;
		ret = hitchhike_open(&g->queue, fd, &options, NULL);
	}
	if (ret) {
		hh_gatherer_free(g);
		return ret;
	}
	for (size_t tray = g->trays; tray--;)
		g->empty_trays[g->empty_count++] = tray;
	q->gatherer = g;
	return 0;
}

static int attach(struct hitchhike_queue *q, int file)
{
	struct hh_gatherer *g = q->gatherer;
	struct hh_grid grid;
	int ret;

	if (g && g->file == file)
		return 0;
	ret = hh_direct_alignment(q->fds[file], &grid.block);
	if (ret)
		return ret;
	grid.cell = grid.block > CELL_SIZE ? grid.block : CELL_SIZE;
	if (!g || g->tray_size < grid.cell) {
		ret = start(q, q->fds[file], grid.cell);
	} else {
		ret = hh_gatherer_detach(g, g->file);
		if (!ret)
			ret = hitchhike_add_file(g->queue, q->fds[file]);
	}
	if (ret)
		return ret;
	q->gatherer->file = file;
	q->gatherer->grid = grid;
	return 0;
}

/*
 * Find the next read: the blocks of the first part, and of those in its cell that
 * overlap or adjoin them. Returns the part after its last.
 */
static inline const struct hh_part *plan_read(const struct hh_part *part, const struct hh_part *end,
					      struct hh_grid grid, struct hitchhike_request *read)
{
	uint64_t mask = grid.block - 1, start = part->offset & ~mask, stop = start;
	uint64_t cell_end = hh_cell_end(start, grid);

	do {
		uint64_t needed = (hh_part_end(part, grid) + mask) & ~mask;

		if (stop < needed)
			stop = needed;
	} while (++part < end && (part->offset & ~mask) <= stop && part->offset < cell_end);
	read->offset = start;
	read->length = stop - start;
	return part;
}

/* Stage as many reads as an empty tray holds, and take their parts off the front. */
static int load_tray(struct hh_gatherer *g, struct hh_parts *parts)
{
	const size_t tray = g->empty_trays[--g->empty_count], first = tray * g->merge;
	const struct hh_part *part = parts->first, *end = parts->end;
	char *buffer = g->memory + tray * g->tray_size, *full = buffer + g->tray_size;
	const struct hh_grid grid = g->grid;
	size_t index = first;

	for (size_t last = first + g->merge; part < end && index < last; index++) {
		struct hitchhike_request *read = &g->requests[index];
		const struct hh_part *next = plan_read(part, end, grid, read);

		if (read->length > (size_t)(full - buffer))
			break;
		read->buffer = buffer;
		read->tag = index;
		g->spans[index] = (struct span){ part, next };
		buffer += read->length;
		part = next;
	}
	parts->first += part - parts->first;
	g->undelivered[tray] = index - first;
	return hitchhike_read(g->queue, 0, &g->requests[first], index - first);
}

/* Lower the results of the rows that a failed or short read was to serve. */
static void fall_short(const struct hh_gatherer *g, const struct hitchhike_completion *done)
{
	const struct span span = g->spans[done->tag];
	uint64_t stop = g->requests[done->tag].offset + done->result;

	for (const struct hh_part *part = span.first; part < span.end; part++) {
		struct hitchhike_row *row = part->row;
		int64_t result = done->result;

		if (result >= 0 && hh_part_end(part, g->grid) <= stop)
			continue;
		if (result >= 0)
			result = stop > row->offset ? stop - row->offset : 0;
		if (result < row->result)
			row->result = result;
	}
}

static inline void copy_out(const struct hitchhike_request *read, uint64_t bytes, struct span span)
{
	const uint64_t start = read->offset, stop = start + bytes;
	const char *buffer = read->buffer;

	for (const struct hh_part *part = span.first; part < span.end; part++) {
		const struct hitchhike_row *row = part->row;
		uint64_t from = part->offset, to = row->offset + row->length;

		if (to > stop)
			to = stop;
		if (from < to)
			memcpy((char *)row->buffer + (from - row->offset), buffer + (from - start),
			       to - from);
	}
}

/* Wait for about a tray's worth of reads, so that the other trays keep the drive busy. */
static int deliver(struct hh_gatherer *g)
{
	unsigned int pending = hitchhike_pending(g->queue), loaded = g->trays - g->empty_count;
	int count = hitchhike_reap(g->queue, g->completions, pending / loaded, pending);
	const bool has_data = !hh_has(g->queue, HH_NO_DATA);

	for (int i = 0; i < count; i++) {
		const struct hitchhike_completion *done = &g->completions[i];
		const struct hitchhike_request *read = &g->requests[done->tag];
		size_t tray = done->tag / g->merge;

		if (done->result != (int32_t)read->length)
			fall_short(g, done);
		if (done->result > 0 && has_data)
			copy_out(read, done->result, g->spans[done->tag]);
		if (!--g->undelivered[tray])
			g->empty_trays[g->empty_count++] = tray;
	}
	return count == -EAGAIN ? 0 : count;
}

static int read_parts(struct hh_gatherer *g, struct hh_parts parts)
{
	int ret = 0;

	while (ret >= 0 && (parts.first != parts.end || g->empty_count < g->trays))
		ret = parts.first != parts.end && g->empty_count ? load_tray(g, &parts) : deliver(g);
	return ret < 0 ? ret : 0;
}

int64_t hitchhike_gather(struct hitchhike_queue *q, int file, struct hitchhike_row *rows,
			 size_t count)
{
	struct hh_parts parts;
	int64_t whole = 0;
	int ret;

	if (hh_inherited(q))
		return -ECHILD;
	if (!hh_attached(q, file))
		return -EBADF;
	ret = attach(q, file);
	if (!ret)
		ret = hh_cut_rows(&parts, rows, count, q->gatherer->grid);
	if (ret)
		return ret;
	ret = read_parts(q->gatherer, parts);
	free(parts.memory);
	if (ret) {
		drop(q); /* Its reads are of parts that are gone. */
		return ret;
	}
	for (size_t i = 0; i < count; i++)
		whole += rows[i].result >= 0 && (uint64_t)rows[i].result == rows[i].length;
	return whole;
}
