// SPDX-License-Identifier: MIT
/*
 * A program that knows nothing of Hitchhike. It prints the layout of the
 * libraries' structs as its headers have them, then reads through both.
 */
#include <fcntl.h>
#include <libaio.h>
#include <liburing.h>
#include <stddef.h>
#include <string.h>

#include "check.h"

#define SIZE(type) printf(#type " %zu %zu\n", sizeof(struct type), _Alignof(struct type))
#define FIELD(type, name) printf(#type "." #name " %zu\n", offsetof(struct type, name))

int main(int argc, char **argv)
{
	struct iocb iocb, *pointer = &iocb;
	io_context_t context = NULL;
	struct io_uring_cqe *cqe;
	struct io_event event;
	struct io_uring ring;
	uint64_t words[2][64];
	int fd;

	SIZE(io_uring);
	SIZE(io_uring_sq);
	SIZE(io_uring_cq);
	SIZE(io_uring_sqe);
	SIZE(iocb);
	SIZE(io_event);
	FIELD(io_uring, sq.sqe_tail);
	FIELD(io_uring, sq.ring_entries);
	FIELD(io_uring, sq.pad);
	FIELD(io_uring, cq);
	FIELD(io_uring, flags);
	FIELD(io_uring, int_flags);

	EQUAL(argc, 2);
	fd = open(argv[1], O_RDONLY);
	/* The patched library keeps a pointer in what was padding. */
	memset(&ring, 0xff, sizeof(ring));
	EQUAL(io_uring_queue_init(4, &ring, 0), 0);
	io_uring_prep_read(io_uring_get_sqe(&ring), fd, words[0], 512, 4096);
	EQUAL(io_uring_submit(&ring), 1);
	EQUAL(io_uring_wait_cqe(&ring, &cqe), 0);
	EQUAL(cqe->res, 512);
	check_stamps(words[0], 4096, 512);
	io_uring_queue_exit(&ring);

	EQUAL(io_setup(4, &context), 0);
	io_prep_pread(&iocb, fd, words[1], 512, 8192);
	EQUAL(io_submit(context, 1, &pointer), 1);
	EQUAL(io_getevents(context, 1, 1, &event, NULL), 1);
	EQUAL(event.res, 512);
	check_stamps(words[1], 8192, 512);
	return 0;
}
