/* SPDX-License-Identifier: MIT */
/*
 * Connections whose two ends are in one program. Each call on the server's end notes the bytes
 * that it says it took, and the peer holds what arrives against those.
 */
#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdbool.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "../check.h"

struct link {
	int socket, peer;
	char *expected;
	size_t taken, arrived;
	bool full;  /* a call has come short, and no event has come since */
	int ending; /* what the peer saw: -1 for the end, or an errno */
};

static inline char byte_of(uint64_t file, uint64_t offset)
{
	return (offset + 1) * (2 * file + 1) * UINT64_C(0x9e3779b97f4a7c15) >> 56;
}

static inline void fill(char *bytes, uint64_t file, uint64_t offset, size_t size)
{
	for (size_t i = 0; i < size; i++)
		bytes[i] = byte_of(file, offset + i);
}

static inline void make_file(const char *path, uint64_t file, size_t size)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0644);
	char *bytes = malloc(size);

	fill(bytes, file, 0, size);
	EQUAL(write(fd, bytes, size), size);
	CHECK(!fsync(fd) && !close(fd));
	free(bytes);
}

static inline int listen_on(uint16_t port)
{
	struct sockaddr_in address = { AF_INET, htons(port), { htonl(INADDR_LOOPBACK) }, { 0 } };
	int listener = socket(AF_INET, SOCK_STREAM, 0);

	CHECK(!setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)));
	CHECK(!bind(listener, (struct sockaddr *)&address, sizeof(address)) && !listen(listener, 64));
	return listener;
}

/* A buffer of zero leaves the sizes of the socket's buffers to the kernel. */
static inline struct link make_link(int listener, int buffer)
{
	struct link link = { .peer = socket(AF_INET, SOCK_STREAM, 0) };
	struct sockaddr_in address;
	socklen_t size = sizeof(address);

	CHECK(!buffer || !setsockopt(link.peer, SOL_SOCKET, SO_RCVBUF, &buffer, sizeof(buffer)));
	CHECK(!buffer || !setsockopt(link.peer, SOL_TCP, TCP_MAXSEG, &(int){ 1000 }, sizeof(int)));
	CHECK(!getsockname(listener, (struct sockaddr *)&address, &size));
	CHECK(!connect(link.peer, (struct sockaddr *)&address, size));
	link.socket = accept4(listener, NULL, NULL, SOCK_NONBLOCK);
	CHECK(!setsockopt(link.socket, SOL_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int)));
	CHECK(!buffer || !setsockopt(link.socket, SOL_SOCKET, SO_SNDBUF, &buffer, sizeof(buffer)));
	return link;
}

static inline void expect(struct link *link, uint64_t file, uint64_t offset, size_t size)
{
	link->expected = realloc(link->expected, link->taken + size + 1);
	fill(link->expected + link->taken, file, offset, size);
	link->taken += size;
}

/* Read what has arrived. Returns whether that is all that there will be, or that was taken. */
static inline bool receive(struct link *link)
{
	char bytes[1 << 16];
	ssize_t got = -1;

	while (!link->ending && (got = recv(link->peer, bytes, sizeof(bytes), MSG_DONTWAIT)) > 0) {
		CHECK(link->arrived + got <= link->taken);
		CHECK(!memcmp(bytes, link->expected + link->arrived, got));
		link->arrived += got;
	}
	if (!link->ending && (!got || errno != EAGAIN))
		link->ending = got ? errno : -1;
	return link->ending || link->arrived == link->taken;
}

static inline void drop_peer(struct link *link)
{
	CHECK(!close(link->peer));
	free(link->expected);
	link->expected = NULL;
}

struct scene {
	const char *name;
	void (*play)(void);
};

static inline void play(const struct scene *scenes, char **names)
{
	for (; *names; names++) {
		const struct scene *scene = scenes;

		while (strcmp(scene->name, *names))
			CHECK((++scene)->name);
		/* A lost event or byte shows as a wait that never ends. */
		alarm(300);
		scene->play();
	}
}
