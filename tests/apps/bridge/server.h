/* SPDX-License-Identifier: MIT */
/* An edge-triggered server's side of the links in peers.h. It knows nothing of the bridge. */
#include <sys/epoll.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#include "peers.h"

#define FILES 6
#define TEXT 99 /* the number of a file that is only in memory */
#define OUTSIDE (FILES - 1)

static const size_t sizes[FILES] = { 1, 3000, 4096, 45001, 700003, 9000 };
static char paths[FILES][256];
static char text[1 << 17];
static __thread int epoll, listener;

/* FOLDER has `files`, which is the bridge's, and one file beside that. */
static inline void make_files(const char *folder)
{
	for (int file = 0; file < FILES; file++) {
		snprintf(paths[file], sizeof(*paths), "%s/%s%d", folder, file == OUTSIDE ? "" : "files/", file);
		make_file(paths[file], file, sizes[file]);
	}
	fill(text, TEXT, 0, sizeof(text));
}

/* Returns how many events came. */
static inline int turn(int timeout)
{
	struct epoll_event events[64];
	int count = epoll_wait(epoll, events, COUNT_OF(events), timeout);

	EQUAL(count < 0 ? errno : 0, 0);
	for (int i = 0; i < count; i++) {
		struct link *link = events[i].data.ptr;

		/* After a close there must be none. */
		CHECK(link->socket >= 0);
		link->full &= !(events[i].events & EPOLLOUT);
	}
	return count;
}

static inline void start_serving(void)
{
	epoll = epoll_create1(0);
	listener = listen_on(0);
	turn(0);
}

static inline void watch(struct link *link)
{
	struct epoll_event event = { EPOLLIN | EPOLLOUT | EPOLLET, { link } };

	CHECK(!epoll_ctl(epoll, EPOLL_CTL_ADD, link->socket, &event));
}

static inline void connect_link(struct link *link, int buffer)
{
	*link = make_link(listener, buffer);
	watch(link);
}

static inline void close_link(struct link *link)
{
	EQUAL(close(link->socket), 0);
	link->socket = -1;
}

static inline size_t note(struct link *link, ssize_t result, uint64_t file, uint64_t offset, size_t wanted)
{
	EQUAL(result < 0 ? errno : EAGAIN, EAGAIN);
	CHECK(result < 0 || (size_t)result <= wanted);
	if (result < 0)
		result = 0;
	expect(link, file, offset, result);
	link->full = (size_t)result < wanted;
	return result;
}

static inline size_t say(struct link *link, size_t from, size_t size)
{
	return note(link, write(link->socket, text + from, size), TEXT, from, size);
}

static inline size_t send_open_file(struct link *link, int fd, int file, off_t from, size_t size)
{
	size_t left = (size_t)from < sizes[file] ? sizes[file] - from : 0;
	off_t offset = from;
	size_t sent = note(link, sendfile(link->socket, fd, &offset, size), file, from,
			   size < left ? size : left);

	EQUAL(offset, from + sent);
	return sent;
}

/* As a web server does it. */
static inline size_t send_file(struct link *link, int file, off_t from, size_t size)
{
	int fd = open(paths[file], O_RDONLY | O_NONBLOCK);
	struct stat status;
	size_t sent;

	CHECK(!fstat(fd, &status));
	sent = send_open_file(link, fd, file, from, size);
	EQUAL(close(fd), 0);
	return sent;
}

static inline void deliver(struct link *link)
{
	while (!receive(link))
		turn(1);
	EQUAL(link->arrived, link->taken);
}

static inline void deliver_to_the_end(struct link *link, int ending)
{
	while (receive(link), !link->ending)
		turn(1);
	EQUAL(link->ending, ending);
	CHECK(ending > 0 || link->arrived == link->taken);
	drop_peer(link);
}

static inline void finish(struct link *link)
{
	close_link(link);
	deliver_to_the_end(link, -1);
}
