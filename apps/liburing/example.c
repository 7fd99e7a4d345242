// SPDX-License-Identifier: MIT
/*
 * Read 64 scattered blocks with one SQE, and print the first word of each.
 *
 *	cc example.c $(pkg-config --cflags --libs liburing) -o example
 *	./example FILE		(1 MiB or more)
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <inttypes.h>
#include <liburing.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define COUNT 64
#define BLOCK 4096

static _Alignas(BLOCK) uint64_t blocks[COUNT][BLOCK / 8];

static void check(int ret, const char *what)
{
	if (ret < 0) {
		fprintf(stderr, "%s: %s\n", what, strerror(-ret));
		exit(1);
	}
}

int main(int argc, char **argv)
{
	struct iovec iovecs[COUNT];
	struct io_uring_sqe *sqe;
	struct io_uring_cqe *cqe;
	struct hitchhiker *hit;
	struct io_uring ring;
	int fd, full;

	if (argc != 2) {
		fprintf(stderr, "usage: %s FILE\n", argv[0]);
		return 2;
	}
	fd = open(argv[1], O_RDONLY | O_DIRECT);
	check(fd < 0 ? -errno : 0, argv[1]);
	check(io_uring_queue_init(8, &ring, IORING_SETUP_HIT), "io_uring_queue_init");

	sqe = io_uring_get_sqe(&ring);
	hit = io_uring_get_hite(&ring);
	for (int i = 0; i < COUNT; i++) {
		iovecs[i] = (struct iovec){ blocks[i], BLOCK };
		hitchhiker_add(hit, i * 101 % 256 * BLOCK);
	}
	io_uring_prep_readv(sqe, fd, iovecs, COUNT, 0);
	sqe->flags |= IOSQE_HIT;
	check(io_uring_submit(&ring), "io_uring_submit");

	check(io_uring_wait_cqe(&ring, &cqe), "io_uring_wait_cqe");
	full = cqe->res;
	io_uring_cqe_seen(&ring, cqe);
	if (full == -EOPNOTSUPP || full == -EINVAL) {
		fputs("this kernel has no Hitchhike support: boot one with CONFIG_HITCHHIKE\n",
		      stderr);
		return 1;
	}
	if (full == -EACCES) {
		fputs("io_uring commands are denied: under SELinux, allow 'io_uring { cmd }'\n",
		      stderr);
		return 1;
	}
	check(full, "Hitchhike read");

	for (int i = 0; i < COUNT; i++)
		printf("offset %" PRIu64 " result %d word %" PRIu64 "\n",
		       hit->segments[i].offset, hit->segments[i].result, blocks[i][0]);
	io_uring_put_hite(&ring, hit);
	io_uring_queue_exit(&ring);
	return full != COUNT;
}
