// SPDX-License-Identifier: GPL-2.0-only
/* Reading and verifying: one given batch, or many random ones. */
#include "hht.h"

#define FAST_LENGTH	(32 << 10)

void cmd_probe(void)
{
	struct queue q;

	queue_open(&q, open_target(), map_memory(PAGE), PAGE);
	printf("%d\n", queue_command(&q, true, NULL, 0));
}

/* read TARGET OFFSET:LENGTH[:GAP]... */
void cmd_read(void)
{
	static struct batch b;
	struct queue q;

	for (opt.count = 0; opt.args[opt.count + 1];)
		opt.count++;
	batch_reset(&b, map_memory(batch_memory()));
	batch_add_given(&b, opt.args + 1);
	queue_open(&q, open_target(), b.memory, b.used + PAGE);

	queue_submit(&q, &b);
	if (b.pending)
		queue_wait(&q);
	if (b.res < 0) {
		printf("%d\n", b.res);
		return;
	}
	batch_verify(&b, q.fd);
	queue_expect_empty(&q);
	batches_print(&b, 1);
}

/* Merging leaves a read that follows on from its neighbour to the block layer. */
static bool adjoins_last(const struct batch *b, uint64_t offset, uint32_t length)
{
	const struct segment *last = b->segs + b->nr - 1;

	return b->nr && (offset == last->offset + last->length || offset + length == last->offset);
}

static uint64_t random_offset(const struct batch *b, uint32_t length)
{
	uint64_t window = opt.boundary ?: opt.size, offset;

	do {
		offset = opt.block * random_below((window - length) / opt.block + 1);
		if (opt.boundary)
			offset += window * random_below(opt.size / window);
	} while (adjoins_last(b, offset, length));
	return offset;
}

static void add_random(struct batch *b, bool merged)
{
	uint32_t longest = opt.boundary && opt.boundary < FAST_LENGTH ? opt.boundary : FAST_LENGTH;
	uint32_t length = opt.length;
	size_t gap = -b->used % opt.block;
	uint64_t offset;
	int odd;

	if (!length)
		length = random_below(2) ? PAGE : opt.block * (1 + random_below(longest / opt.block));
	offset = random_offset(b, length);
	if (!random_below(3))
		gap += opt.block * random_below(PAGE / opt.block + 1);

	odd = opt.wild ? (int)random_below(60) : -1;
	if (odd == 0)
		offset += 1 + random_below(opt.block - 1);
	else if (odd == 1)
		length -= 1 + random_below(opt.block - 1);
	else if (odd == 2)
		length = 0;
	else if (odd == 3)
		length = MAX_LENGTH;
	else if (odd == 4)
		offset = (opt.size / opt.block - random_below(8)) * opt.block;
	else if (odd == 5)
		offset += opt.size / opt.block * opt.block;
	else if (odd == 6)
		offset = -offset - opt.block;
	else if (odd == 7)
		offset = INT64_MAX - opt.block + 1;
	/* An ordinary fixed read is stricter than pread() about these. */
	else if (odd == 8 && !merged)
		gap += 1 + 2 * random_below(opt.block / 2);
	else if (odd == 9 && !merged)
		gap += opt.align * random_below(opt.block / opt.align);

	batch_add(b, offset, length, gap);
	/* Inside the target: past its end, only a registered buffer is looked at. */
	if (odd == 10)
		b->segs[b->nr - 1].buffer = BAD_BUFFER;
}

static struct {
	uint64_t batches, segments, bytes, failed, rejected;
} total;

static void finish(struct batch *b, int fd)
{
	total.batches++;
	if (b->res < 0) {
		/* The last is io_uring's word for a worker that it could not start. */
		if (b->res != -ENOMEM && b->res != -EAGAIN && b->res != -ECANCELED)
			errx(1, "a request was rejected: %s", strerror(-b->res));
		total.rejected++;
		return;
	}
	batch_verify(b, fd);
	total.segments += b->nr;
	total.failed += b->nr - b->res;
	for (unsigned int i = 0; i < b->nr; i++)
		total.bytes += b->segs[i].result > 0 ? b->segs[i].result : 0;
}

/* stress TARGET: --batches random batches, or with --until, as many as it takes. */
void cmd_stress(void)
{
	static struct batch batches[8];
	size_t size = opt.depth * batch_memory();
	struct batch *idle[ARRAY_SIZE(batches)];
	unsigned int nr_idle = opt.depth;
	uint64_t left = opt.batches;
	char *memory;
	struct queue q;

	CHECK(opt.depth <= ARRAY_SIZE(batches));
	/* Start inside a huge page, which then has a shorter first entry. */
	memory = (char *)map_memory(size + (2 << 20)) + 3 * PAGE;
	for (unsigned int i = 0; i < opt.depth; i++)
		idle[i] = &batches[i];
	queue_open(&q, open_target(), memory, size);

	for (;;) {
		bool more = opt.until ? !told_to_stop() : left;
		struct batch *b;

		if (more && nr_idle) {
			b = idle[--nr_idle];
			batch_reset(b, memory + (b - batches) * batch_memory());
			for (int n = opt.count ?: 1 + random_below(MAX_SEGMENTS); n; n--)
				add_random(b, q.merged);
			queue_submit(&q, b);
			left--;
			if (opt.migrate)
				move_to_cpu(random_below(sysconf(_SC_NPROCESSORS_ONLN)));
			if (b->pending)
				continue;
		} else if (nr_idle < opt.depth) {
			b = queue_wait(&q);
		} else {
			break;
		}
		finish(b, q.fd);
		idle[nr_idle++] = b;
	}

	queue_expect_empty(&q);
	printf("{\"batches\":%lu,\"segments\":%lu,\"bytes\":%lu,\"failed\":%lu,\"rejected\":%lu}\n",
	       total.batches, total.segments, total.bytes, total.failed, total.rejected);
}
