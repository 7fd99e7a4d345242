// SPDX-License-Identifier: GPL-2.0-only
/* Reading and verifying: one given batch, or many random ones. */
#include <sched.h>

#include "hht.h"

#define FAST_LENGTH	(32 << 10)

/* Below mmap_min_addr, so never mapped. */
#define BAD_BUFFER	PAGE

void cmd_probe(void)
{
	struct queue q;

	queue_open(&q, open_target(), map_memory(PAGE), PAGE);
	printf("%d\n", queue_command(&q, true, NULL, 0));
}

/* read TARGET OFFSET:LENGTH[:GAP]...  A gap of -1 gives the segment a bad buffer. */
void cmd_read(void)
{
	static struct batch b;
	struct queue q;

	batch_reset(&b, map_memory(BATCH_MEMORY));
	queue_open(&q, open_target(), b.memory, BATCH_MEMORY);
	for (char **arg = opt.args + 1; *arg; arg++) {
		uint64_t offset;
		uint32_t length;
		int gap = 0;

		CHECK(sscanf(*arg, "%lu:%u:%d", &offset, &length, &gap) >= 2);
		if (gap < 0)
			batch_add(&b, offset, length, 0)->buffer = BAD_BUFFER;
		else
			batch_add(&b, offset, length, gap);
	}

	queue_submit(&q, &b);
	if (b.pending)
		queue_wait(&q);
	if (b.res < 0) {
		printf("%d\n", b.res);
		return;
	}
	batch_verify(&b, q.fd);
	queue_expect_empty(&q);
	for (unsigned int i = 0; i < b.nr; i++)
		printf("%c%d", i ? ',' : '[', b.segs[i].result);
	puts("]");
}

static void add_random(struct batch *b, bool merged)
{
	uint32_t length = opt.length;
	size_t gap = -b->used % opt.block;
	uint64_t offset;
	int odd;

	if (!length)
		length = random_below(2) ? PAGE :
			 opt.block * (1 + random_below(FAST_LENGTH / opt.block));
	offset = opt.block * random_below((opt.size - length) / opt.block + 1);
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

static void move_to_any_cpu(void)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(random_below(sysconf(_SC_NPROCESSORS_ONLN)), &set);
	CHECK(!sched_setaffinity(0, sizeof(set), &set));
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
	size_t size = opt.depth * BATCH_MEMORY;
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
			batch_reset(b, memory + (b - batches) * BATCH_MEMORY);
			for (int n = opt.count ?: 1 + random_below(MAX_SEGMENTS); n; n--)
				add_random(b, q.merged);
			queue_submit(&q, b);
			left--;
			if (opt.migrate)
				move_to_any_cpu();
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
