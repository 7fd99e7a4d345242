// SPDX-License-Identifier: MIT
/* Reads 64 blocks from all over a file in one batch, and says how many hold only zeroes. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <hitchhike.h>
#include <stdio.h>
#include <string.h>

enum { COUNT = 64, BLOCK = 4096 };

static _Alignas(BLOCK) char blocks[COUNT][BLOCK];
static const char zeroes[BLOCK];

static int fail(const char *cause, const char *detail)
{
	fprintf(stderr, "%s\n  %s\n", cause, detail);
	return 1;
}

int main(int argc, char **argv)
{
	struct hitchhike_options options = { .buffers = blocks, .buffers_size = sizeof(blocks) };
	struct hitchhike_request requests[COUNT];
	struct hitchhike_completion done[COUNT];
	struct hitchhike_geometry file;
	struct hitchhike_queue *queue;
	struct hitchhike_error error;
	int fd, result, empty = 0;

	if (argc != 2)
		return fail("usage: sample FILE", "It is only read.");
	fd = open(argv[1], O_RDONLY | O_DIRECT);
	if (fd < 0) {
		perror(argv[1]);
		return 1;
	}
	if (hitchhike_get_geometry(fd, &file, &error) || hitchhike_open(&queue, fd, &options, &error))
		return fail(error.cause, error.remedy);

	for (int i = 0; i < COUNT; i++)
		requests[i] = (struct hitchhike_request){
			.offset = file.size / BLOCK * i / COUNT * BLOCK,
			.buffer = blocks[i],
			.length = BLOCK,
			.tag = i,
		};
	result = hitchhike_read(queue, 0, requests, COUNT);
	if (result >= 0)
		result = hitchhike_reap(queue, done, COUNT, COUNT);
	if (result < 0)
		return fail("the queue failed", strerror(-result));

	for (int i = 0; i < COUNT; i++) {
		if (done[i].result < 0)
			return fail("a read failed", strerror(-done[i].result));
		empty += !memcmp(blocks[done[i].tag], zeroes, done[i].result);
	}
	printf("%d of %d blocks are empty, through %s\n", empty, COUNT, hitchhike_backend(queue));
	hitchhike_close(queue);
	return 0;
}
