// SPDX-License-Identifier: GPL-2.0-only
/* The edges of the ABI. */
#include "hht.h"

/* Requests that are wrong as a whole. Prints the result of each, by name. */
void cmd_reject(void)
{
	char *pages = map_memory(3 * PAGE), *buffer = map_memory(PAGE);
	struct segment good = { 0, (uintptr_t)buffer, PAGE, 0, 0 };
	struct segment *segs = (struct segment *)pages;
	struct queue q;

	queue_open(&q, open_target(), buffer, PAGE);
	for (size_t i = 0; i < 2 * PAGE / sizeof(good); i++)
		segs[i] = good;
	CHECK(!munmap(pages + 2 * PAGE, PAGE));
	memset(buffer, 0xff, PAGE);

	printf("{\"none\":%d", queue_command(&q, false, segs, 0));
	printf(",\"too many\":%d", queue_command(&q, false, segs, MAX_SEGMENTS + 1));
	printf(",\"null\":%d", queue_command(&q, false, NULL, 1));
	printf(",\"kernel address\":%d", queue_command(&q, false, (void *)-65536L, 1));
	printf(",\"misaligned\":%d", queue_command(&q, false, pages + 1, 1));
	printf(",\"cut off\":%d", queue_command(&q, false, &segs[2 * MAX_SEGMENTS - 1], 2));
	segs[1].reserved = nr_targets > 1 ? 1ULL << 32 : 1;
	printf(",\"reserved\":%d", queue_command(&q, false, segs, 3));
	CHECK(!mprotect(pages + PAGE, PAGE, PROT_READ));
	printf(",\"read-only\":%d", queue_command(&q, false, &segs[MAX_SEGMENTS - 1], 2));
	queue_expect_empty(&q);

	if (nr_targets == 1) {
		queue_open(&q, open(opt.args[0], O_WRONLY | O_DIRECT), buffer, PAGE);
		printf(",\"write-only\":%d", queue_command(&q, false, segs, 1));
	}
	puts("}");

	for (int i = 0; i < PAGE; i++)
		CHECK(buffer[i] == (char)0xff);
}

static struct batch *many_batches(unsigned int nr, unsigned int blocks)
{
	struct batch *b = map_memory(nr * sizeof(*b));

	for (unsigned int i = 0; i < nr; i++) {
		batch_reset(&b[i], map_memory((blocks + 1) * PAGE));
		batch_add_blocks(&b[i], blocks);
		b[i].pending = 1;
	}
	return b;
}

static void add_request(struct queue *q, struct batch *b, unsigned int flags)
{
	struct io_uring_sqe *sqe = prep_command(&q->ring, URING_READ, q->fd, b->segs, b->nr);

	sqe->user_data = (uintptr_t)b;
	sqe->flags = flags;
}

/* --batches requests of 8 segments complete into a CQ of two entries. */
void cmd_overflow(void)
{
	struct batch *b = many_batches(opt.batches, 8);
	struct queue q = { .fd = open_target() };

	CHECK(!io_uring_queue_init(1, &q.ring, 0));
	for (unsigned int i = 0; i < opt.batches; i++) {
		add_request(&q, &b[i], 0);
		CHECK(io_uring_submit(&q.ring) == 1);
	}
	while (!io_uring_cq_has_overflow(&q.ring))
		usleep(1000);
	for (unsigned int i = 0; i < opt.batches; i++)
		batch_verify(queue_wait(&q), q.fd);
	queue_expect_empty(&q);
	puts("true");
}

/* A chain of four whose third reads short. Prints the four results. */
void cmd_link(void)
{
	struct batch *b = many_batches(4, 2);
	struct queue q = { .fd = open_target() };

	CHECK(!io_uring_queue_init(4, &q.ring, 0));
	b[2].segs[1].offset = opt.size;
	for (int i = 0; i < 4; i++)
		add_request(&q, &b[i], i < 3 ? IOSQE_IO_LINK : 0);
	CHECK(io_uring_submit(&q.ring) == 4);
	/* The slots are ours again, though most of the chain is yet to be issued. */
	memset(q.ring.sq.sqes, 0xff, 4 * sizeof(struct io_uring_sqe));

	for (int i = 0; i < 4; i++) {
		CHECK(queue_wait(&q) == &b[i]);
		if (b[i].res >= 0)
			batch_verify(&b[i], q.fd);
		printf("%c%d", i ? ',' : '[', b[i].res);
	}
	puts("]");
}
