// SPDX-License-Identifier: MIT
/*
 * What every backend of libhitchhike must do.
 *
 *	conformance [-u] [-r RING] [-g GENERIC] BACKEND TARGET CASE...
 *
 * -u leaves the buffers unregistered, and -g gives the queue TARGET's NVMe
 * generic device. For each case it prints how many well-formed direct reads it
 * made, for the caller to hold against the kernel's counters.
 *
 * nil is held to the same results, and to leaving the buffers alone.
 */
#include <errno.h>
#include <fcntl.h>
#include <hitchhike.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"

#define DEPTH 100 /* its buffers fit the usual `ulimit -l` of 8 MiB */
#define MERGE 48
#define BLOCK 4096
#define SLOT (32768 + BLOCK) /* the longest read, and room to misplace it */
#define STAMPED (8 << 20)
#define LONG (3 << 19) /* more than a drive takes in one command */
#define POISON 0xa5
#define OPTIONS_OF_1_0 48 /* their size */
#define TAG_BASE UINT64_C(0xfedcba9876540000) /* all 64 bits must come back */

static const char *path, *generic;
static bool moves_data;
static struct hitchhike_options options = { .depth = DEPTH, .merge = MERGE, .max_files = 3 };
static struct hitchhike_queue *queue;
static int fd; /* for pread */
static char *memory;
static struct hitchhike_request requests[DEPTH];
static int results[DEPTH];
static bool in_flight[DEPTH];
static unsigned long good_reads;

static int open_for_queue(int mode)
{
	return generic ? open(generic, mode) : open(path, mode | O_DIRECT);
}

static struct hitchhike_request *prepare(int slot, uint64_t offset, uint32_t length)
{
	memset(memory + slot * SLOT, POISON, SLOT);
	requests[slot] = (struct hitchhike_request){
		.offset = offset,
		.buffer = memory + slot * SLOT,
		.length = length,
		.tag = TAG_BASE + slot,
	};
	in_flight[slot] = true;
	return &requests[slot];
}

static void prepare_blocks(int count)
{
	for (int slot = 0; slot < count; slot++)
		prepare(slot, random() % (STAMPED / BLOCK) * BLOCK, BLOCK);
}

/* Each tag must come back once. */
static int reap(unsigned int min, unsigned int max, void (*check)(int slot))
{
	struct hitchhike_completion done[DEPTH];
	unsigned int pending = hitchhike_pending(queue);
	int count = hitchhike_reap(queue, done, min, max);

	CHECK(count >= (int)(min < pending ? min : pending) && count <= (int)max);
	EQUAL(hitchhike_pending(queue), pending - count);
	for (int i = 0; i < count; i++) {
		uint64_t slot = done[i].tag - TAG_BASE;

		CHECK(slot < DEPTH && in_flight[slot]);
		EQUAL(done[i].flags, 0);
		in_flight[slot] = false;
		results[slot] = done[i].result;
		if (check)
			check(slot);
	}
	return count;
}

static void check_data(int slot)
{
	const struct hitchhike_request *r = &requests[slot];
	const unsigned char *buffer = r->buffer;

	EQUAL(results[slot], r->length);
	if (moves_data)
		check_stamps(buffer, r->offset, r->length);
	else
		EQUAL(buffer[0], POISON);
	EQUAL(buffer[r->length], POISON);
	good_reads++;
}

static void check_as_pread(int slot)
{
	static _Alignas(BLOCK) char expected[LONG];
	const struct hitchhike_request *r = &requests[slot];
	ssize_t ret = pread(fd, expected, r->length, r->offset);

	EQUAL(results[slot], ret < 0 ? -errno : ret);
	CHECK(ret <= 0 || !moves_data || !memcmp(r->buffer, expected, ret));
}

static void read_all(int file, int count, void (*check)(int slot))
{
	EQUAL(hitchhike_read(queue, file, requests, count), count);
	EQUAL(reap(count, count, check), count);
}

/* Batches of every size, of mixed lengths and alignments, reaped unevenly. */
static void test_data(void)
{
	for (int round = 0; round < 60; round++) {
		struct hitchhike_request batch[DEPTH];
		int wanted = 1 + random() % DEPTH, count = 0;
		int max = 1 + random() % DEPTH;

		for (int slot = 0; slot < DEPTH && count < wanted; slot++) {
			uint32_t length = random() % 2 ? BLOCK : 512 * (1 + random() % 64);

			if (in_flight[slot])
				continue;
			prepare(slot, random() % ((STAMPED - length) / 512) * 512, length);
			requests[slot].buffer = memory + slot * SLOT + random() % 7 * 512;
			batch[count++] = requests[slot];
		}
		EQUAL(hitchhike_read(queue, 0, batch, count), count);
		memset(batch, 0, sizeof(batch));
		if (random() % 2)
			EQUAL(hitchhike_submit(queue), 0);
		reap(random() % (max + 1), max, check_data);
	}
	reap(DEPTH, DEPTH, check_data);
}

static void test_eof(void)
{
	uint64_t size = lseek(fd, 0, SEEK_END), last = (size - 1) / BLOCK * BLOCK;

	prepare(0, 0, BLOCK);
	prepare(1, last, BLOCK);
	prepare(2, last, 4 * BLOCK);
	prepare(3, last - BLOCK, 4 * BLOCK);
	prepare(4, last + BLOCK, BLOCK);
	prepare(5, last + (1 << 30), BLOCK);
	prepare(6, BLOCK, 0);
	prepare(7, BLOCK, BLOCK);
	read_all(0, 8, check_as_pread);
	EQUAL(results[2], size - last);
	EQUAL(results[4], 0);
	check_data(0);
	check_data(7);
}

/* Bad requests among good ones: first, in the middle, and last. */
static void test_errors(void)
{
	void *unmapped = mmap(NULL, BLOCK, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	int write_only;

	prepare_blocks(13);
	prepare(0, 1, BLOCK);
	prepare(3, 0, 100);
	prepare(5, -BLOCK, BLOCK);
	prepare(6, -1, BLOCK);
	prepare(8, INT64_MAX - 511, BLOCK);
	prepare(11, 0, BLOCK)->buffer = NULL;
	prepare(12, 0, BLOCK)->buffer = unmapped;
	read_all(0, 13, NULL);
	for (int slot = 0; slot < 11; slot++)
		if (slot == 0 || slot == 3 || slot == 5 || slot == 6 || slot == 8)
			check_as_pread(slot);
		else
			check_data(slot);
	EQUAL(results[5], -EINVAL);
	EQUAL(results[11], moves_data ? -EFAULT : BLOCK);
	EQUAL(results[12], results[11]);

	write_only = hitchhike_add_file(queue, open_for_queue(O_WRONLY));
	EQUAL(write_only, 1);
	prepare_blocks(MERGE + 1);
	read_all(write_only, MERGE + 1, NULL);
	for (int slot = 0; slot <= MERGE; slot++)
		EQUAL(results[slot], -EBADF);

	prepare_blocks(DEPTH);
	read_all(0, DEPTH, check_data);
}

static void test_full(void)
{
	EQUAL(reap(1, DEPTH, NULL), 0);
	EQUAL(hitchhike_read(queue, 0, requests, 0), 0);

	/* One at a time, so that each is a request of its own to the kernel. */
	prepare_blocks(DEPTH);
	for (int slot = 0; slot < DEPTH - 2; slot++)
		EQUAL(hitchhike_read(queue, 0, &requests[slot], 1), 1);
	EQUAL(hitchhike_read(queue, 0, &requests[DEPTH - 2], 50), 2);
	EQUAL(hitchhike_read(queue, 0, requests, 1), 0);
	EQUAL(hitchhike_write(queue, 0, requests, 1), 0);
	EQUAL(hitchhike_pending(queue), DEPTH);
	EQUAL(reap(3, 3, check_data), 3);

	for (int slot = 0; slot < DEPTH; slot++)
		if (!in_flight[slot])
			EQUAL(hitchhike_read(queue, 0, prepare(slot, 0, BLOCK), 1), 1);
	EQUAL(hitchhike_read(queue, 0, requests, 1), 0);
	EQUAL(reap(DEPTH, DEPTH, check_data), DEPTH);
}

/* Some in flight, some only staged: all have landed when close returns. */
static void test_close(void)
{
	prepare_blocks(DEPTH);
	EQUAL(hitchhike_read(queue, 0, requests, DEPTH - 10), DEPTH - 10);
	EQUAL(hitchhike_submit(queue), 0);
	EQUAL(hitchhike_read(queue, 0, &requests[DEPTH - 10], 10), 10);
	hitchhike_close(queue);
	queue = NULL;
	for (int slot = 0; slot < DEPTH; slot++) {
		results[slot] = BLOCK;
		check_data(slot);
	}
}

/* A caller that never waits still gets its completions. */
static void test_never_wait(void)
{
	prepare_blocks(DEPTH);
	EQUAL(hitchhike_read(queue, 0, requests, DEPTH), DEPTH);
	while (hitchhike_pending(queue))
		reap(0, 7, check_data);
}

static void ignore(int signal)
{
	(void)signal;
}

static void test_signals(void)
{
	struct itimerval often = { { 0, 1000 }, { 0, 1000 } };

	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = ignore }, NULL);
	setitimer(ITIMER_REAL, &often, NULL);
	for (int round = 0; round < 20; round++) {
		prepare_blocks(DEPTH);
		read_all(0, DEPTH, check_data);
	}
	setitimer(ITIMER_REAL, &(struct itimerval){ 0 }, NULL);
}

static void test_files(void)
{
	int write_only = open_for_queue(O_WRONLY);

	EQUAL(hitchhike_read(queue, 1, requests, 1), -EBADF);
	EQUAL(hitchhike_read(queue, -1, requests, 1), -EBADF);
	EQUAL(hitchhike_read(queue, 3, requests, 1), -EBADF);
	EQUAL(hitchhike_add_file(queue, -1), -EBADF);
	EQUAL(hitchhike_add_file(queue, open("/dev/null", O_RDONLY)), -EINVAL);
	EQUAL(hitchhike_add_file(queue, write_only), 1);
	EQUAL(hitchhike_add_file(queue, open_for_queue(O_RDONLY)), 2);
	EQUAL(hitchhike_add_file(queue, write_only), -EMFILE);
	prepare_blocks(DEPTH);
	read_all(2, DEPTH, check_data);

	/* Place 0 is used again, and by the new file. */
	EQUAL(hitchhike_remove_file(queue, 0), 0);
	EQUAL(hitchhike_remove_file(queue, 0), -EBADF);
	EQUAL(hitchhike_read(queue, 0, requests, 1), -EBADF);
	EQUAL(hitchhike_add_file(queue, write_only), 0);
	prepare_blocks(1);
	read_all(0, 1, NULL);
	EQUAL(results[0], -EBADF);
}

static void check_unless_write_only(int slot)
{
	if (slot % 5 == 3)
		EQUAL(results[slot], -EBADF);
	else
		check_data(slot);
}

static void test_several(void)
{
	int files[DEPTH + 1];

	EQUAL(hitchhike_add_file(queue, open_for_queue(O_RDONLY)), 1);
	for (int slot = 0; slot <= DEPTH; slot++)
		files[slot] = slot / 3 % 2;
	prepare_blocks(DEPTH);
	EQUAL(hitchhike_read_files(queue, files, requests, 0), 0);
	EQUAL(hitchhike_read_files(queue, (int[]){ 0, 2 }, requests, 2), -EBADF);
	EQUAL(hitchhike_read_files(queue, (int[]){ 0, -1 }, requests, 2), -EBADF);
	EQUAL(hitchhike_read_files(queue, files, requests, DEPTH + 1), DEPTH);
	EQUAL(reap(DEPTH, DEPTH, check_data), DEPTH);

	/* What named a file serves a request for one file next. */
	prepare_blocks(DEPTH);
	read_all(1, DEPTH, check_data);

	EQUAL(hitchhike_add_file(queue, open_for_queue(O_WRONLY)), 2);
	for (int slot = 3; slot < DEPTH; slot += 5)
		files[slot] = 2;
	prepare_blocks(DEPTH);
	EQUAL(hitchhike_read_files(queue, files, requests, DEPTH), DEPTH);
	EQUAL(reap(DEPTH, DEPTH, check_unless_write_only), DEPTH);
}

/* Writes go beyond the stamps, and share the queue with reads. */
static void test_write(void)
{
	int file = hitchhike_add_file(queue, open_for_queue(O_RDWR));
	int half = DEPTH / 2, salt = getpid();

	prepare_blocks(half);
	for (int slot = half; slot < DEPTH; slot++)
		memset(prepare(slot, STAMPED + slot * BLOCK, BLOCK)->buffer, slot + salt, BLOCK);
	EQUAL(hitchhike_write(queue, file, &requests[half], half), half);
	EQUAL(hitchhike_read(queue, file, requests, half), half);
	EQUAL(reap(DEPTH, DEPTH, NULL), DEPTH);
	for (int slot = 0; slot < DEPTH; slot++)
		(slot < half ? check_data : check_as_pread)(slot);
	EQUAL(hitchhike_flush(queue, file), 0);
	EQUAL(hitchhike_flush(queue, 2), -EBADF);

	EQUAL(hitchhike_write(queue, 0, prepare(0, STAMPED, BLOCK), 1), 1);
	reap(1, 1, NULL);
	EQUAL(results[0], -EBADF);
}

static void test_long(void)
{
	int file = hitchhike_add_file(queue, open_for_queue(O_RDWR));

	memset(memory, POISON, DEPTH * SLOT);
	prepare(0, 3 * BLOCK, LONG)->buffer = memory + 512;
	prepare(DEPTH - 1, 0, BLOCK);
	EQUAL(hitchhike_read(queue, 0, &requests[0], 1), 1);
	EQUAL(hitchhike_read(queue, 0, &requests[DEPTH - 1], 1), 1);
	reap(2, 2, check_data);

	for (size_t i = 0; i < LONG; i += 512)
		memory[512 + i] = i / 512 + getpid();
	requests[0].offset = STAMPED;
	in_flight[0] = true;
	EQUAL(hitchhike_write(queue, file, requests, 1), 1);
	reap(1, 1, check_as_pread);
}

static void refused(int target, struct hitchhike_options bad, int code, const char *word)
{
	struct hitchhike_queue *other = queue;
	struct hitchhike_error error;

	EQUAL(hitchhike_open(&other, target, &bad, NULL), code);
	EQUAL(hitchhike_open(&other, target, &bad, &error), code);
	CHECK(!other && strstr(error.cause, word) && *error.remedy);
}

static void test_options(void)
{
	struct { struct hitchhike_options known; uint64_t added; } newer = { options, 1 };
	struct hitchhike_queue *other;

	refused(fd, (struct hitchhike_options){ .backend = "uring" }, -EINVAL, "'uring'");
	refused(fd, (struct hitchhike_options){ .backend = "io_uring-fixed" }, -EINVAL, "buffers");
	refused(fd, (struct hitchhike_options){ .depth = 1 << 20 }, -EINVAL, "depth");
	refused(fd, (struct hitchhike_options){ .merge = 129 }, -EINVAL, "merge");
	refused(fd, (struct hitchhike_options){ .buffers = memory }, -EINVAL, "buffers_size");
	refused(fd, (struct hitchhike_options){ .backend = "libaio", .ring = "sqpoll=1" }, -EINVAL, "no ring");
	refused(fd, (struct hitchhike_options){ .ring = "sqpol=1" }, -EINVAL, "'sqpol'");
	refused(fd, (struct hitchhike_options){ .ring = "sqpoll" }, -EINVAL, "cannot be ''");
	refused(fd, (struct hitchhike_options){ .ring = "=1" }, -EINVAL, "unknown");
	refused(fd, (struct hitchhike_options){ .ring = "taskrun=lazy" }, -EINVAL, "'lazy'");
	refused(fd, (struct hitchhike_options){ .ring = "sqpoll=1,taskrun=coop" }, -EINVAL, "forbids");
	refused(fd, (struct hitchhike_options){ .ring = "sqpoll_cpu=0" }, -EINVAL, "polling thread");
	refused(fd, (struct hitchhike_options){ .ring = "sqpoll=1,sqpoll_cpu=-1" }, -EINVAL, "'-1'");
	refused(fd, (struct hitchhike_options){ .ring = "sqpoll=1,sqpoll_cpu=99999" }, -EINVAL, "99999");
	refused(fd, (struct hitchhike_options){ .ring = "registered_buffers=1" }, -EINVAL, "buffers");
	refused(fd, (struct hitchhike_options){ .backend = "io_uring-sqpoll", .ring = "sqpoll=0" },
		-EINVAL, "contradicts");
	refused(fd, (struct hitchhike_options){ .backend = "io_uring_cmd" }, -EOPNOTSUPP, "NVMe");
	refused(-1, options, -EBADF, "descriptor");
	refused(open("/dev/null", O_RDONLY), options, -EINVAL, "regular file");

	/* Programs built against a later header and an earlier one */
	EQUAL(hitchhike_open_sized(&other, fd, &newer.known, sizeof(newer), NULL), -EINVAL);
	newer.added = 0;
	EQUAL(hitchhike_open_sized(&other, fd, &newer.known, sizeof(newer), NULL), 0);
	hitchhike_close(other);
	newer.known.ring = "not theirs";
	newer.known.max_workers = UINT64_MAX;
	EQUAL(hitchhike_open_sized(&other, fd, &newer.known, OPTIONS_OF_1_0, NULL), 0);
	hitchhike_close(other);
	newer.known.max_files = UINT64_MAX;
	EQUAL(hitchhike_open_sized(&other, fd, &newer.known,
				   offsetof(struct hitchhike_options, max_files), NULL), 0);
	hitchhike_close(other);
	EQUAL(hitchhike_open(&other, fd, NULL, NULL), 0);
	hitchhike_close(other);
}

static const struct {
	const char *name;
	void (*run)(void);
} cases[] = {
	{ "data", test_data },	     { "eof", test_eof },
	{ "errors", test_errors },   { "full", test_full },
	{ "close", test_close },     { "never-wait", test_never_wait },
	{ "signals", test_signals }, { "files", test_files },
	{ "write", test_write },     { "long", test_long },
	{ "options", test_options }, { "several", test_several },
};

static int run_case(const char *name)
{
	struct hitchhike_error error;
	size_t i = 0;

	while (strcmp(cases[i].name, name))
		CHECK(++i < COUNT_OF(cases));
	if (hitchhike_open(&queue, open_for_queue(O_RDONLY), &options, &error)) {
		fprintf(stderr, "%s\n", error.cause);
		return 1;
	}
	CHECK(!strcmp(hitchhike_backend(queue), options.backend));

	cases[i].run();
	CHECK(!queue || !hitchhike_pending(queue));
	hitchhike_close(queue);
	printf("%lu\n", good_reads);
	return 0;
}

int main(int argc, char **argv)
{
	int option, status;

	options.buffers = memory = aligned_alloc(BLOCK, DEPTH * SLOT);
	options.buffers_size = DEPTH * SLOT;
	while ((option = getopt(argc, argv, "ur:g:")) != -1) {
		CHECK(option != '?');
		if (option == 'u') {
			options.buffers = NULL;
			options.buffers_size = 0;
		} else {
			*(option == 'r' ? &options.ring : &generic) = optarg;
		}
	}
	CHECK(argc - optind >= 3);
	options.backend = argv[optind++];
	moves_data = strcmp(options.backend, "nil");
	path = argv[optind++];
	fd = open(path, O_RDONLY | O_DIRECT);

	for (; optind < argc; optind++) {
		if (!fork())
			return run_case(argv[optind]);
		if (wait(&status) < 0 || status) {
			fprintf(stderr, "the case '%s' failed\n", argv[optind]);
			return 1;
		}
	}
	return 0;
}
