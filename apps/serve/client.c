// SPDX-License-Identifier: MIT
/* An HTTP client with one request at a time on each of its connections. */
#include <errno.h>
#include <inttypes.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>

#include "serve.h"

#define SEE_THE_SERVER "See what the server said above, and the kernel log."
#define BUFFER_SIZE (256 << 10)
#define LINE_SIZE 256
#define LENGTH_FIELD "Content-Length: "
#define WORTH_DROPPING (12 << 10)
#define QUIET_SECONDS 120
#define PAUSE_US 1000
#define EVENTS 256
/* The longest read that takes the fast path. */
#define READ_SIZE (32 << 10)

struct connection {
	int socket; /* or -1 */
	uint64_t file, size, announced, received, began_ns;
	bool in_body, wrong, closes;
	size_t lines, line_size;
	char line[LINE_SIZE]; /* of the header, if it has come in pieces */
};

struct client {
	const struct options *o;
	struct order *order;
	uint16_t port;
	bool pauses; /* until all of its connections have their answers, and then some more */
	int epoll;
	uint64_t to_begin, waiting;
	char buffer[BUFFER_SIZE];
	size_t count;
	struct connection connections[];
};

static void dial(struct client *client, struct connection *c)
{
	struct sockaddr_in address = { AF_INET, htons(client->port), { htonl(INADDR_LOOPBACK) } };
	struct epoll_event event = { EPOLLIN, { c } };

	c->socket = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
	if (connect(c->socket, (struct sockaddr *)&address, sizeof(address)) ||
	    epoll_ctl(client->epoll, EPOLL_CTL_ADD, c->socket, &event))
		die(STATUS_FAILED, SEE_THE_SERVER, "cannot connect: %m");
}

static void begin(struct client *client, struct connection *c)
{
	struct order *order = client->order;
	char request[NAME_SIZE + 64] = "GET /", *end = request + strlen(request);

	c->file = order->files[__atomic_fetch_add(&order->next, 1, __ATOMIC_RELAXED) % order->set->count];
	c->size = size_of_file(order->set, c->file);
	c->announced = c->received = c->lines = 0;
	c->in_body = c->wrong = c->closes = false;
	end += name_file(end, c->file);
	end = stpcpy(end, " HTTP/1.1\r\nHost: localhost\r\n");
	end = stpcpy(end, client->o->reconnect ? "Connection: close\r\n\r\n" : "\r\n");

	c->began_ns = now_ns();
	if (c->socket < 0)
		dial(client, c);
	if (send(c->socket, request, end - request, MSG_NOSIGNAL) != end - request)
		die(STATUS_FAILED, SEE_THE_SERVER, "cannot send a request: %m");
	client->to_begin--;
	client->waiting++;
}

static void begin_on_all(struct client *client)
{
	for (size_t i = 0; i < client->count && client->to_begin; i++)
		begin(client, &client->connections[i]);
}

#define BEGINS(line, size, text) ((size) >= sizeof(text) - 1 && !memcmp(line, text, sizeof(text) - 1))

static uint64_t number_at(const char *digits)
{
	uint64_t number = 0;

	while (*digits >= '0' && *digits <= '9')
		number = 10 * number + (*digits++ - '0');
	return number;
}

static void take_line(struct connection *c, const char *line, size_t size)
{
	if (!c->lines++ && !BEGINS(line, size, "HTTP/1.1 200 "))
		die(STATUS_FAILED, SEE_THE_SERVER, "file %" PRIu64 ": the server answered '%.*s'", c->file,
		    (int)strcspn(line, "\r\n"), line);
	if (BEGINS(line, size, LENGTH_FIELD))
		c->announced = number_at(line + strlen(LENGTH_FIELD));
	c->closes |= BEGINS(line, size, "Connection: close");
	c->in_body = size == strlen("\r\n");
	if (c->in_body && c->announced != c->size)
		die(STATUS_FAILED, "Make the files anew.", "file %" PRIu64 " came with a wrong length",
		    c->file);
}

/* Returns how many of these bytes were the header's. What the client spends is counted too. */
static size_t take_header(struct connection *c, const char *bytes, size_t size)
{
	const char *at = bytes, *end = bytes + size;

	while (!c->in_body && at < end) {
		const char *newline = memchr(at, '\n', end - at);
		size_t part = (newline ? newline + 1 : end) - at;

		if (newline && !c->line_size) {
			take_line(c, at, part);
		} else if (c->line_size + part > LINE_SIZE) {
			die(STATUS_FAILED, SEE_THE_SERVER, "file %" PRIu64 " came with no header", c->file);
		} else {
			memcpy(c->line + c->line_size, at, part);
			c->line_size += part;
			if (newline) {
				take_line(c, c->line, c->line_size);
				c->line_size = 0;
			}
		}
		at += part;
	}
	return at - bytes;
}

static void finish(struct client *client, struct connection *c, struct tally *tally)
{
	uint64_t now = now_ns();

	tally->done++;
	tally->errors += c->wrong || c->received > c->size;
	tally->bytes += c->size;
	tally->reads += (c->size + READ_SIZE - 1) / READ_SIZE;
	histogram_add(&tally->latency, now - c->began_ns);
	timeline_add(&tally->progress, now, 1);
	client->waiting--;
	if (c->closes) {
		close(c->socket);
		c->socket = -1;
	}
	if (!client->pauses && client->to_begin)
		begin(client, c);
}

/* Returns whether it got all that it asked for. */
static bool receive_some(struct client *client, struct connection *c)
{
	/* The copy is no part of a server's cost. Dropping the bytes takes a call of its own. */
	bool drops = client->o->unchecked && c->size > WORTH_DROPPING;
	ssize_t size = drops && !c->in_body ? 2 * LINE_SIZE : BUFFER_SIZE;
	ssize_t got = recv(c->socket, client->buffer, size,
			   MSG_DONTWAIT | (drops && c->in_body ? MSG_TRUNC : 0));
	size_t header;

	if (got < 0 && errno == EAGAIN)
		return false;
	if (got <= 0)
		die(STATUS_FAILED, SEE_THE_SERVER, "file %" PRIu64 ": %s", c->file,
		    got ? strerror(errno) : "the server closed the connection");
	header = c->in_body ? 0 : take_header(c, client->buffer, got);
	if (!client->o->unchecked)
		c->wrong |= !holds_right_bytes(c->file, c->received, client->buffer + header, got - header);
	c->received += got - header;
	return got == size;
}

static void receive(struct client *client, struct connection *c, struct tally *tally)
{
	while (receive_some(client, c) && c->received < c->size)
		;
	if (c->in_body && c->received >= c->size)
		finish(client, c, tally);
}

void ask(struct client *client, uint64_t requests, struct tally *tally)
{
	struct epoll_event events[EVENTS];

	client->to_begin = requests;
	while (client->to_begin || client->waiting) {
		int count;

		if (!client->waiting && client->pauses)
			usleep(PAUSE_US);
		if (!client->waiting)
			begin_on_all(client);
		count = epoll_wait(client->epoll, events, EVENTS, 1000 * QUIET_SECONDS);
		if (!count)
			die(STATUS_FAILED, SEE_THE_SERVER, "no answer came for %d seconds", QUIET_SECONDS);
		for (int i = 0; i < count; i++)
			receive(client, events[i].data.ptr, tally);
	}
}

struct client *open_client(const struct options *o, struct order *order, uint16_t port,
			   uint64_t connections, bool in_bursts)
{
	struct client *client = allocate_pages(sizeof(*client) + connections * sizeof(struct connection),
					       false, "Lower --connections.");

	client->o = o;
	client->order = order;
	client->port = port;
	client->pauses = in_bursts;
	client->epoll = epoll_create1(EPOLL_CLOEXEC);
	client->count = connections;
	for (size_t i = 0; i < connections; i++)
		client->connections[i].socket = -1;
	return client;
}

void close_client(struct client *client)
{
	for (size_t i = 0; i < client->count; i++)
		if (client->connections[i].socket >= 0)
			close(client->connections[i].socket);
	close(client->epoll);
}
