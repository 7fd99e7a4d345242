// SPDX-License-Identifier: MIT
#include <errno.h>
#include <libaio.h>
#include <string.h>

#include "rows.h"

#define BLOCK 512
#define DEPTH 256
#define BATCH 64

struct slot {
	struct iocb iocb;
	char *row;
	size_t skip;
};

static io_context_t context;
static int table;
static struct slot slots[DEPTH];
static _Alignas(4096) char blocks[DEPTH][2 * BLOCK];

int rows_open(int fd)
{
	table = fd;
	return io_setup(DEPTH, &context);
}

static struct iocb *prepare(struct slot *slot, uint32_t number, char *row)
{
	uint64_t offset = (uint64_t)number * ROW_BYTES;

	slot->row = row;
	slot->skip = offset % BLOCK;
	io_prep_pread(&slot->iocb, table, blocks[slot - slots],
		      (slot->skip + ROW_BYTES + BLOCK - 1) / BLOCK * BLOCK, offset - slot->skip);
	slot->iocb.data = slot;
	return &slot->iocb;
}

int rows_read(const uint32_t *numbers, size_t count, char (*rows)[ROW_BYTES])
{
	struct io_event events[DEPTH];
	struct iocb *ready[DEPTH];
	size_t next, left = count;
	int staged = 0;

	for (next = 0; next < count && next < DEPTH; next++)
		ready[staged++] = prepare(&slots[next], numbers[next], rows[next]);
	while (left) {
		int done = staged ? io_submit(context, staged, ready) : 0;

		if (done != staged)
			return done < 0 ? done : -EAGAIN;
		staged = 0;
		done = io_getevents(context, left < BATCH ? left : BATCH, DEPTH, events, NULL);
		if (done < 0)
			return done;
		for (int i = 0; i < done; i++, left--) {
			struct slot *slot = events[i].data;
			long bytes = events[i].res;

			if (bytes < (long)slot->skip + ROW_BYTES)
				return bytes < 0 ? bytes : -ENODATA;
			memcpy(slot->row, blocks[slot - slots] + slot->skip, ROW_BYTES);
			if (next < count) {
				ready[staged++] = prepare(slot, numbers[next], rows[next]);
				next++;
			}
		}
	}
	return 0;
}
