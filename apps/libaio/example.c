// SPDX-License-Identifier: MIT
/*
 * Read 64 scattered blocks with one iocb, and print the first word of each.
 *
 *	cc example.c $(pkg-config --cflags --libs libaio) -o example
 *	./example FILE		(1 MiB or more)
 */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libaio.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/uio.h>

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
	struct hitchhiker hit, *hits[] = { &hit };
	struct iocb iocb, *iocbs[] = { &iocb };
	struct iovec iovecs[COUNT];
	io_context_t context = NULL;
	struct io_event event;
	int fd, ret;

	if (argc != 2) {
		fprintf(stderr, "usage: %s FILE\n", argv[0]);
		return 2;
	}
	fd = open(argv[1], O_RDONLY | O_DIRECT);
	check(fd < 0 ? -errno : 0, argv[1]);
	check(io_setup(8, &context), "io_setup");

	hitchhiker_init(&hit, COUNT);
	for (int i = 0; !hitchhiker_full(&hit); i++) {
		iovecs[i] = (struct iovec){ blocks[i], BLOCK };
		hitchhiker_add(&hit, i * 101 % 256 * BLOCK);
	}
	io_prep_preadv(&iocb, fd, iovecs, COUNT, 0);
	ret = io_submit_hit(context, 1, iocbs, hits);
	if (ret == -EINVAL) {
		fputs("this kernel has no Hitchhike support: boot one with CONFIG_HITCHHIKE\n",
		      stderr);
		return 1;
	}
	check(ret, "io_submit_hit");

	check(io_getevents(context, 1, 1, &event, NULL), "io_getevents");
	check((long)event.res, "Hitchhike read");

	for (int i = 0; i < COUNT; i++)
		printf("offset %" PRIu64 " result %d word %" PRIu64 "\n",
		       hit.segments[i].offset, hit.segments[i].result, blocks[i][0]);
	io_destroy(context);
	return event.res != COUNT;
}
