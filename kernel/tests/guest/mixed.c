// SPDX-License-Identifier: GPL-2.0-only
/*
 * mixed TARGET OTHER SCRATCH: seeded submissions of ordinary reads among
 * everything that merging must leave alone. Prints each operation's result and
 * a sum of its buffer. No operation depends on one that it is not ordered with,
 * so the output is the same from run to run.
 */
#include <sys/eventfd.h>
#include <sys/uio.h>

#include "hht.h"

#define OPS	96
#define ROOM	(4 * PAGE)

static char *memory;
static long results[OPS];
static struct iovec vectors[OPS][2];
static int target, other, scratch;
static bool used_position, draining;

static char *buffer(int i)
{
	return memory + i * ROOM;
}

static uint64_t any_offset(void)
{
	return 512 * random_below(opt.size / 512 - 32);
}

static uint32_t any_length(void)
{
	return 512 * (1 + random_below(16));
}

static struct iovec *split_buffer(int i)
{
	vectors[i][0] = (struct iovec){ buffer(i), PAGE };
	vectors[i][1] = (struct iovec){ buffer(i) + 2 * PAGE, PAGE };
	return vectors[i];
}

static struct io_uring_sqe *add_read(struct io_uring *ring, int *i, int fd)
{
	struct io_uring_sqe *sqe = io_uring_get_sqe(ring);

	io_uring_prep_read(sqe, fd, buffer(*i), any_length(), any_offset());
	sqe->user_data = (*i)++;
	return sqe;
}

/* Write a block, and read it back in the same chain. */
static void add_write_and_read(struct io_uring *ring, int *i)
{
	struct io_uring_sqe *sqe = add_read(ring, i, scratch);
	uint64_t offset = (uint64_t)*i * PAGE;

	stamp((void *)sqe->addr, random(), PAGE);
	sqe->opcode = IORING_OP_WRITE;
	sqe->flags = IOSQE_IO_LINK;
	sqe->off = offset;
	sqe->len = PAGE;
	sqe = add_read(ring, i, scratch);
	sqe->off = offset;
	sqe->len = PAGE;
}

/* Reads just before a close succeed, and those after it do not. */
static void add_close(struct io_uring *ring, int *i)
{
	int fd = dup2(target, 100 + *i);
	struct io_uring_sqe *sqe;

	add_read(ring, i, fd);
	add_read(ring, i, fd);
	sqe = io_uring_get_sqe(ring);
	io_uring_prep_close(sqe, fd);
	sqe->user_data = (*i)++;
	add_read(ring, i, fd);
}

static void add_odd_sqe(struct io_uring *ring, int *i)
{
	struct io_uring_sqe *sqe = add_read(ring, i, target);

	switch (random_below(13)) {
	case 0: sqe->fd = other; break;
	case 1: sqe->fd = 999; break;
	case 2: sqe->addr = PAGE; break;
	case 3: sqe->off++; break;
	case 4: sqe->off = opt.size - 512; break;
	/* On any 6.12 kernel, a bad SQE behind a drain can hang the ring. */
	case 5: sqe->opcode = draining ? IORING_OP_NOP : 0xff; break;
	case 6: sqe->flags = IOSQE_ASYNC; break;
	case 7: sqe->flags = IOSQE_IO_DRAIN; draining = true; break;
	case 8: sqe->rw_flags = RWF_HIPRI; break;
	case 9: sqe->opcode = IORING_OP_READ_FIXED; break;
	case 10:
		sqe->opcode = IORING_OP_READV;
		sqe->addr = (uintptr_t)split_buffer(*i - 1);
		sqe->len = 1 + random_below(2);
		break;
	case 11:
		/* A failure cancels the rest of its chain. */
		sqe->off++;
		sqe->flags = IOSQE_IO_LINK;
		add_read(ring, i, target);
		break;
	default:
		if (!used_position)
			sqe->off = -1;
		used_position = true;
	}
}

static int round_of_uring(void)
{
	struct iovec iov = { memory, OPS * ROOM };
	struct io_uring ring;
	int nr = 0;

	CHECK(!io_uring_queue_init(OPS, &ring, 0));
	CHECK(!io_uring_register_buffers(&ring, &iov, 1));
	CHECK(!lseek(target, 0, SEEK_SET));
	used_position = draining = false;
	while (nr < OPS - 4) {
		int kind = random_below(24);

		if (kind == 0)
			add_write_and_read(&ring, &nr);
		/* Before any drain, which would defer looking the descriptor up. */
		else if (nr < 8 && kind < 8)
			add_close(&ring, &nr);
		else if (nr >= 12 && kind < 6)
			add_odd_sqe(&ring, &nr);
		else
			add_read(&ring, &nr, target);
	}

	/* A bad SQE ends a submission, and what was staged must still go out. */
	while (io_uring_sq_ready(&ring))
		CHECK(io_uring_submit(&ring) > 0);
	for (int i = 0; i < nr; i++) {
		struct io_uring_cqe *cqe;

		CHECK(!io_uring_wait_cqe(&ring, &cqe));
		results[cqe->user_data] = cqe->res;
		io_uring_cqe_seen(&ring, cqe);
	}
	io_uring_queue_exit(&ring);
	return nr;
}

static void make_odd_iocb(struct iocb *iocb, int i, int event_fd)
{
	switch (random_below(11)) {
	case 0: iocb->aio_fildes = other; break;
	case 1: iocb->aio_fildes = 999; break;
	case 2: iocb->aio_buf = PAGE; break;
	case 3: iocb->aio_offset++; break;
	case 4: iocb->aio_offset = opt.size - 512; break;
	case 5: iocb->aio_offset = -PAGE; break;
	case 6: iocb->aio_lio_opcode = 0xff; break;
	case 7: iocb->aio_reserved2 = 1; break;
	case 8:
		iocb->aio_flags = IOCB_FLAG_RESFD;
		iocb->aio_resfd = event_fd;
		break;
	case 9:
		iocb->aio_lio_opcode = IOCB_CMD_PREADV;
		iocb->aio_buf = (uintptr_t)split_buffer(i);
		iocb->aio_nbytes = 1 + random_below(2);
		break;
	default:
		iocb->aio_lio_opcode = IOCB_CMD_PWRITE;
		iocb->aio_fildes = scratch;
		iocb->aio_offset = i * PAGE;
		iocb->aio_nbytes = PAGE;
	}
}

static int round_of_aio(void)
{
	struct iocb iocbs[OPS], *list[OPS];
	int event_fd = eventfd(0, 0), due = 0;
	uint64_t signals = 0, count;
	aio_context_t ctx = 0;

	CHECK(!syscall(SYS_io_setup, OPS, &ctx));
	for (int i = 0; i < OPS; i++) {
		iocbs[i] = (struct iocb){
			.aio_data = i, .aio_fildes = target, .aio_buf = (uintptr_t)buffer(i),
			.aio_nbytes = any_length(), .aio_offset = any_offset(),
		};
		if (!random_below(5))
			make_odd_iocb(&iocbs[i], i, event_fd);
		signals += !!iocbs[i].aio_flags;
		list[i] = &iocbs[i];
	}

	for (int i = 0; i < OPS;) {
		long n = syscall(SYS_io_submit, ctx, OPS - i, list + i);

		/* Tell a refusal from an event with the same errno. */
		if (n < 0)
			results[i++] = -1000 - errno;
		else
			i += n, due += n;
	}
	for (; due; due--) {
		struct io_event event;

		CHECK(syscall(SYS_io_getevents, ctx, 1, 1, &event, NULL) == 1);
		results[event.data] = event.res;
	}
	for (; signals; signals -= count)
		CHECK(!eventfd_read(event_fd, &count) && count <= signals);
	CHECK(!syscall(SYS_io_destroy, ctx) && !close(event_fd));
	return OPS;
}

void cmd_mixed(void)
{
	memory = map_memory(OPS * ROOM);
	target = open_target();
	other = open(opt.args[1], O_RDONLY | O_DIRECT);
	scratch = open(opt.args[2], O_RDWR | O_DIRECT);
	CHECK(other >= 0 && scratch >= 0);

	for (uint64_t round = 0; round < opt.batches; round++) {
		int nr;

		memset(memory, 0xa5, OPS * ROOM);
		nr = strstr(opt.via, "aio") ? round_of_aio() : round_of_uring();
		for (int i = 0; i < nr; i++) {
			uint32_t sum = 0, *word = (uint32_t *)buffer(i);

			for (int n = 0; n < ROOM / 4; n++)
				sum = sum * 31 + word[n];
			printf("%c[%ld,%u]", round || i ? ',' : '[', results[i], sum);
		}
	}
	puts("]");
}
