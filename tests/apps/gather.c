// SPDX-License-Identifier: MIT
/* gather BACKEND TARGET CASE...: hitchhike_gather, held against pread without O_DIRECT. */
#include <errno.h>
#include <fcntl.h>
#include <hitchhike.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"

#define KIB 1024
#define MIB (1024 * KIB)
#define MOST_ROWS 600
#define UNTOUCHED 0xa5

static const char *backend, *target;
static int direct, buffered;
static uint64_t size;
static struct hitchhike_row rows[MOST_ROWS];
static _Alignas(4096) char own_buffer[4096];

static uint64_t below(uint64_t limit)
{
	return lrand48() % limit;
}

static struct hitchhike_queue *open_queue(int fd, uint64_t depth, uint64_t merge)
{
	/* The library must not keep this pointer. */
	char *name = strdup(backend);
	struct hitchhike_options options = {
		.backend = name,
		.buffers = own_buffer,
		.buffers_size = sizeof(own_buffer),
		.depth = depth,
		.merge = merge,
	};
	struct hitchhike_queue *queue;

	EQUAL(hitchhike_open(&queue, fd, &options, NULL), 0);
	memset(name, 0, strlen(name));
	free(name);
	return queue;
}

/* Each buffer is at an odd address, between two bytes that must stay as they are. */
static void compare(struct hitchhike_queue *queue, int file, int reference, size_t count)
{
	int64_t whole;

	for (size_t i = 0; i < count; i++) {
		char *memory = memset(malloc(rows[i].length + 2), UNTOUCHED, rows[i].length + 2);

		rows[i].buffer = memory + 1;
	}
	whole = hitchhike_gather(queue, file, rows, count);
	for (size_t i = 0; i < count; i++) {
		size_t length = rows[i].length;
		char *expected = memset(malloc(length + 2), UNTOUCHED, length + 2);
		char *found = (char *)rows[i].buffer - 1;
		ssize_t result = pread(reference, expected + 1, length, rows[i].offset);

		EQUAL(rows[i].result, result < 0 ? -errno : result);
		EQUAL(memcmp(found, expected, length + 2), 0);
		whole -= result == (ssize_t)length;
		free(expected);
		free(found);
	}
	EQUAL(whole, 0);
}

static uint64_t any_offset(size_t row, uint64_t length, uint64_t range)
{
	switch (below(10)) {
	case 0: /* across the end, or beyond it */
		return size - length + below(2 * length + 600);
	case 1: /* as an earlier row, or overlapping it */
		return row ? rows[below(row)].offset + below(2) * below(700) : 0;
	case 2: /* at the edge of a block or of a longest read */
		return (1 + below(64)) * (below(2) ? 512 : 32 * KIB) + below(3) - 1;
	case 3: /* negative, to pread */
		return below(8) ? below(range) : -1 - below(4096);
	default:
		return below(range);
	}
}

static void case_any(void)
{
	static const uint64_t shapes[][2] = { { 0, 0 }, { 1, 1 }, { 7, 3 }, { 128, 128 } };
	static const uint64_t longest[] = { 1, 400, 5 * KIB, 70 * KIB, MIB };

	for (size_t shape = 0; shape < COUNT_OF(shapes); shape++) {
		struct hitchhike_queue *queue = open_queue(direct, shapes[shape][0], shapes[shape][1]);

		for (size_t kind = 0; kind < COUNT_OF(longest); kind++) {
			uint64_t most = longest[kind], range = below(2) ? 8 * MIB : 20 * most;
			size_t fit = 3 * MIB / most < MOST_ROWS ? 3 * MIB / most : MOST_ROWS;
			size_t count = shape ? 1 + below(fit / 4 + 1) : fit;

			for (size_t i = 0; i < count; i++) {
				rows[i].length = i && below(2) ? below(most + 1) : most;
				rows[i].offset = any_offset(i, rows[i].length, range);
			}
			compare(queue, 0, buffered, count);
		}
		compare(queue, 0, buffered, 0);
		hitchhike_close(queue);
	}
}

static void compare_on_a_new_queue(size_t count)
{
	struct hitchhike_queue *queue = open_queue(direct, 0, 0);

	compare(queue, 0, buffered, count);
	hitchhike_close(queue);
}

/* 600 rows in 100 blocks, far apart and out of order. */
static void case_shared(void)
{
	for (size_t i = 0; i < MOST_ROWS; i++)
		rows[i] = (struct hitchhike_row){ i * 37 % 100 * 80 * KIB + below(400), .length = 99 };
	compare_on_a_new_queue(MOST_ROWS);
}

/* 50 rows of 36 KiB, each of which crosses one multiple of 32 KiB. */
static void case_long(void)
{
	for (size_t i = 0; i < 50; i++)
		rows[i] = (struct hitchhike_row){ i * 128 * KIB + below(20 * KIB), .length = 36 * KIB };
	compare_on_a_new_queue(50);
}

static void some_rows(void)
{
	for (size_t i = 0; i < 20; i++)
		rows[i] = (struct hitchhike_row){ below(MIB), .length = 400 };
}

static void case_pending(void)
{
	struct hitchhike_request request = { 8192, own_buffer, sizeof(own_buffer), .tag = 7 };
	struct hitchhike_queue *queue = open_queue(direct, 0, 0);
	struct hitchhike_completion done;

	EQUAL(hitchhike_read(queue, 0, &request, 1), 1);
	some_rows();
	compare(queue, 0, buffered, 20);
	EQUAL(hitchhike_reap(queue, &done, 1, 1), 1);
	EQUAL(done.tag, 7);
	compare(queue, 0, buffered, 20);
	check_stamps(own_buffer, 8192, sizeof(own_buffer));
	hitchhike_close(queue);
}

/* A number that passes to another file must not lead to the one before. */
static void case_files(void)
{
	int other = open("/proc/self/exe", O_RDONLY), unreadable = open(target, O_WRONLY);
	const int fds[] = { other, buffered, unreadable };
	struct hitchhike_queue *queue = open_queue(direct, 0, 0);

	some_rows();
	for (size_t i = 0; i < COUNT_OF(fds); i++) {
		EQUAL(hitchhike_add_file(queue, fds[i]), 1);
		compare(queue, 1, fds[i], 20);
		EQUAL(hitchhike_remove_file(queue, 1), 0);
		EQUAL(hitchhike_gather(queue, 1, rows, 20), -EBADF);
	}
	compare(queue, 0, buffered, 20);
	EQUAL(hitchhike_add_file(queue, other), 1);
	compare(queue, 1, other, 20);
	EQUAL(hitchhike_gather(queue, -1, rows, 20), -EBADF);
	hitchhike_close(queue);
}

static void case_fork(void)
{
	struct hitchhike_queue *queue = open_queue(direct, 0, 0);
	int status;

	some_rows();
	compare(queue, 0, buffered, 20);
	if (!fork()) {
		EQUAL(hitchhike_gather(queue, 0, rows, 20), -ECHILD);
		hitchhike_close(queue);
		compare_on_a_new_queue(20);
		_exit(0);
	}
	CHECK(wait(&status) > 0 && !status);
	some_rows();
	compare(queue, 0, buffered, 20);
	hitchhike_close(queue);
}

static void case_nothing_moves(void)
{
	char text[] = "mine";
	struct hitchhike_row row = { 100, text, 4, 0 };
	struct hitchhike_queue *queue = open_queue(direct, 0, 0);

	EQUAL(hitchhike_gather(queue, 0, &row, 1), 1);
	EQUAL(strcmp(text, "mine"), 0);
	hitchhike_close(queue);
}

static const struct {
	const char *name;
	void (*run)(void);
} cases[] = {
	{ "any", case_any },	     { "shared", case_shared }, { "long", case_long },
	{ "pending", case_pending }, { "files", case_files },	{ "fork", case_fork },
	{ "nothing-moves", case_nothing_moves },
};

int main(int argc, char **argv)
{
	backend = argv[1];
	target = argv[2];
	direct = open(target, O_RDONLY | O_DIRECT);
	buffered = open(target, O_RDONLY);
	size = lseek(buffered, 0, SEEK_END);
	srand48(1);
	for (int i = 3; i < argc; i++) {
		size_t n = 0;

		while (strcmp(argv[i], cases[n].name))
			CHECK(++n < COUNT_OF(cases));
		cases[n].run();
	}
	return 0;
}
