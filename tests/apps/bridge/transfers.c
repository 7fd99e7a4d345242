// SPDX-License-Identifier: MIT
/* transfers BACKEND FLAGS TARGET SCENE...: hitchhike_transfer. It writes TARGET, which may be a drive. */
#include <hitchhike.h>
#include <poll.h>
#include <pthread.h>
#include <sys/stat.h>

#include "peers.h"

#define DEPTH 64
#define LINKS 8
#define SIZE (1 << 20)
#define HEADERS 99 /* the number of a file that is only in memory */

static _Alignas(4096) char pool[1 << 20];
static char headers[16 << 10];
static struct hitchhike_options options = { .buffers = pool, .depth = DEPTH, .merge = 16 };
static struct hitchhike_queue *queue;
static struct link links[LINKS];
static uint32_t flags;
static uint64_t size;
static int fd, listener;

static uint64_t below(uint64_t limit)
{
	return lrand48() % limit;
}

static void begin(size_t pool_size, int buffer)
{
	options.buffers_size = pool_size;
	EQUAL(hitchhike_open(&queue, fd, &options, NULL), 0);
	for (int i = 0; i < LINKS; i++)
		links[i] = make_link(listener, i % 2 ? buffer : 0);
}

static void end(void)
{
	for (int i = 0; i < LINKS; i++) {
		close(links[i].socket);
		drop_peer(&links[i]);
	}
	hitchhike_close(queue);
}

/* Its tag is the result that it should have. */
static void transfer(struct link *link, uint32_t header, uint64_t offset, uint32_t length, int32_t result)
{
	const struct hitchhike_transfer one = {
		offset, length, 0, link->socket, flags | (below(8) ? 0 : HITCHHIKE_URGENT),
		headers, header, result ? (uint64_t)result : header + length,
	};

	EQUAL(hitchhike_transfer(queue, &one, 1), 1);
	if (result)
		return;
	expect(link, HEADERS, 0, header);
	expect(link, 0, offset, length);
}

static int reap(unsigned int min)
{
	struct hitchhike_completion done[DEPTH];
	int count = hitchhike_reap(queue, done, min, DEPTH);

	CHECK(count >= 0);
	for (int i = 0; i < count; i++)
		EQUAL(done[i].result, (int64_t)done[i].tag);
	return count;
}

static void deliver(int first, int step)
{
	for (bool all = false; !all;) {
		reap(0);
		all = true;
		for (int i = first; i < LINKS; i += step)
			all &= receive(&links[i]);
	}
}

static void deliver_all(void)
{
	deliver(0, 1);
	while (hitchhike_pending(queue))
		reap(1);
	for (int i = 0; i < LINKS; i++)
		CHECK(links[i].arrived == links[i].taken && !links[i].ending);
}

static void any_transfer(struct link *link)
{
	const uint32_t lengths[] = { 1, 300, 4096, 40000, 40000, 300000 };
	const uint32_t header_lengths[] = { 1, 1, 300, 300, 300, sizeof(headers) };
	uint32_t length = below(lengths[below(COUNT_OF(lengths))] + 1);
	uint64_t offset = below(4) ? below(size - length) : size - length;

	transfer(link, below(header_lengths[below(COUNT_OF(header_lengths))]),
		 below(2) ? offset : offset / 4096 * 4096, length, 0);
}

static void mix_in(size_t pool_size)
{
	begin(pool_size, 8192);
	for (int i = 0; i < 150; i++) {
		while (hitchhike_pending(queue) == DEPTH || !below(6))
			deliver(below(LINKS), LINKS);
		any_transfer(&links[below(LINKS)]);
	}
	deliver_all();
	end();
}

static void mix(void)
{
	mix_in(sizeof(pool));
	mix_in(64 << 10);
}

/* Whole blocks, one for each socket: what a link can take. */
static void even(void)
{
	begin(sizeof(pool), 0);
	for (int round = 0; round < 10; round++) {
		for (int i = 0; i < LINKS; i++)
			transfer(&links[i], 100, 4096 * below(200), 32768, 0);
		deliver_all();
	}
	end();
}

static void failing_at(uint64_t offset, int32_t result)
{
	begin(sizeof(pool), 0);
	memset(pool, 'P', sizeof(pool));
	for (int i = 0; i < LINKS; i++) {
		if (i == 2)
			transfer(&links[i], 50, 0, 5000, 0);
		if (i == 2 || i == 3)
			transfer(&links[i], 50, offset, 40000, result);
		transfer(&links[i], 50, 8192, 4096, i == 2 || i == 3 ? -ECANCELED : 0);
	}
	deliver_all();
	/* Once the caller knows, the socket is its own affair again. */
	transfer(&links[2], 0, 0, 10, 0);
	deliver_all();
	end();
}

static void ending(void)
{
	failing_at(size / 4096 * 4096 - 4096, -ERANGE);
	failing_at(size / 4096 * 4096 + 8192, -ERANGE);
}

/* The target is written already, and the drive fails a read in its second half. */
static void unreadable(void)
{
	failing_at(SIZE / 2, -ENODATA); /* what Linux makes of a medium error */
}

static void stalling(void)
{
	begin(256 << 10, 4096);
	for (int i = 0; i < 24; i++)
		transfer(&links[1 + 2 * (i % 4)], 10, i, 60000, 0);
	for (int round = 0; round < 8; round++) {
		for (int i = 0; i < LINKS; i += 2)
			transfer(&links[i], 10, round, 100000, 0);
		deliver(0, 2);
	}
	CHECK(hitchhike_pending(queue) >= 20);
	deliver_all();
	end();
}

static void *read_slowly(void *link)
{
	while (!receive(link))
		usleep(1000);
	return NULL;
}

static void waiting(void)
{
	struct pollfd fds[8];
	pthread_t thread;

	begin(sizeof(pool), 4096);
	for (int by_poll = 0; by_poll < 2; by_poll++) {
		transfer(&links[1], 0, 1, 200000, 0);
		CHECK(!pthread_create(&thread, NULL, read_slowly, &links[1]));
		for (int count; by_poll && !reap(0) && (count = hitchhike_watch(queue, fds, 8)) != -EOPNOTSUPP;)
			CHECK(count >= 2 && (poll(fds, count, -1) > 0 || errno == EINTR));
		while (hitchhike_pending(queue))
			EQUAL(reap(1), 1);
		CHECK(!pthread_join(thread, NULL));
	}
	end();
}

static void resetting(void)
{
	struct hitchhike_transfer one = { .length = 500000, .flags = flags };
	struct hitchhike_completion done;

	begin(sizeof(pool), 4096);
	one.socket = links[1].socket;
	EQUAL(hitchhike_transfer(queue, &one, 1), 1);
	while (recv(links[1].peer, &done, 1, MSG_PEEK | MSG_DONTWAIT) < 0)
		EQUAL(reap(0), 0);
	CHECK(dup2(listener, links[1].peer) >= 0);
	EQUAL(hitchhike_reap(queue, &done, 1, 1), 1);
	CHECK(done.result == -ECONNRESET || done.result == -EPIPE);
	end();
}

static void recalling(void)
{
	struct link *link = &links[1];
	int64_t sent;

	begin(sizeof(pool), 4096);
	transfer(link, 7, 0, 0, 0);
	transfer(link, 0, 5, 300000, 0);
	transfer(link, 0, 0, 100, 0);
	EQUAL(hitchhike_submit(queue), 0);
	while (link->arrived < 5000) {
		CHECK(hitchhike_reap(queue, NULL, 0, 0) == 0);
		receive(link);
	}
	while ((sent = hitchhike_recall(queue, link->socket)) == -EBUSY)
		hitchhike_reap(queue, NULL, 0, 0);
	CHECK(sent >= 5000 && sent < 300000 && !hitchhike_pending(queue));
	link->taken = sent;
	transfer(link, 3, 9, 20000, 0);
	deliver_all();
	EQUAL(hitchhike_recall(queue, 12345), 0);
	end();
}

static void misuse(void)
{
	const struct hitchhike_request read = { 0, pool, 4096, 0, 0 };
	struct hitchhike_transfer good = { .length = 1 }, bad[6];
	const int errors[] = { EBADF, EBADF, EBADF, EINVAL, EINVAL, EINVAL };

	begin(4096, 0);
	good.socket = links[0].socket;
	EQUAL(hitchhike_transfer(queue, &good, 1), -ENOBUFS);
	end();

	begin(sizeof(pool), 0);
	good.socket = links[0].socket;
	for (size_t i = 0; i < COUNT_OF(bad); i++)
		bad[i] = good;
	bad[0].file = 1;
	bad[1].socket = -1;
	bad[2].socket = 1 << 30;
	bad[3].flags = 1 << 9;
	bad[4].length = HITCHHIKE_MAX_TRANSFER + 1;
	bad[5].header_length = 1;
	for (size_t i = 0; i < COUNT_OF(bad); i++)
		EQUAL(hitchhike_transfer(queue, (struct hitchhike_transfer[]){ good, bad[i] }, 2), -errors[i]);
	EQUAL(hitchhike_pending(queue), 0);
	EQUAL(hitchhike_read(queue, 0, &read, 1), -EBUSY);
	EQUAL(hitchhike_write(queue, 0, &read, 1), -EBUSY);
	for (int i = 0; i < DEPTH; i++)
		transfer(&links[0], 0, i, 1, 0);
	EQUAL(hitchhike_transfer(queue, &good, 1), 0);
	deliver_all();
	end();
}

int main(int argc, char **argv)
{
	static const struct scene scenes[] = {
		{ "mix", mix }, { "even", even }, { "ending", ending }, { "unreadable", unreadable },
		{ "stalling", stalling }, { "waiting", waiting }, { "resetting", resetting },
		{ "recalling", recalling }, { "misuse", misuse }, { 0 },
	};
	struct stat status = { 0 };

	CHECK(argc > 4);
	options.backend = argv[1];
	flags = (strchr(argv[2], 'l') ? HITCHHIKE_LINK : 0) | (strchr(argv[2], 'z') ? HITCHHIKE_ZERO_COPY : 0);
	size = !stat(argv[3], &status) && !S_ISREG(status.st_mode) ? SIZE : SIZE + 1234;
	if (!S_ISCHR(status.st_mode) && strcmp(argv[4], "unreadable"))
		make_file(argv[3], 0, size);
	fd = open(argv[3], O_RDONLY | (S_ISCHR(status.st_mode) ? 0 : O_DIRECT));
	fill(headers, HEADERS, 0, sizeof(headers));
	listener = listen_on(0);
	play(scenes, argv + 4);
}
