/* SPDX-License-Identifier: MIT */
#pragma once

#include <netinet/in.h>

#include "die.h"
#include "json.h"
#include "util.h"

#define BLOCK_SIZE 1024
#define BATCH 64

/* A request. Its answer repeats it, and then has the block, or nothing if that cannot be read. */
struct question {
	uint64_t offset; /* little-endian */
	uint64_t tag;
};

enum transport_kind { SOCKETS, XDP };

struct options {
	struct sockaddr_in address;
	const char *target, *engine, *interface;
	unsigned int transport;
	uint64_t queue, size, operations, in_flight, seed;
	bool unchecked;
};

void serve_command(const struct options *options);
void ask_command(const struct options *options);

/* The drive writes a block into the second half of a frame, and the headers go just before it. */
#define FRAME_SIZE 2048
#define FRAMES 512

struct exchange {
	char *frame;
	struct question question;
	bool whole; /* the block was read */
};

static inline char *block_of(const struct exchange *exchange)
{
	return exchange->frame + FRAME_SIZE - BLOCK_SIZE;
}

struct transport {
	/* Returns how it moves packets, in a word. */
	const char *(*open)(const struct options *options, char *frames);
	/* Waits for at least one packet, but may find none that is a request. */
	unsigned int (*receive)(struct exchange exchanges[BATCH]);
	/* Answers those of the last receive(). */
	void (*send)(const struct exchange *exchanges, unsigned int count);
};

extern const struct transport sockets_transport, xdp_transport;

/* Have the interface hand the datagrams for this address to an AF_XDP socket, until we exit. */
void steer(const struct options *options, unsigned int interface, int socket);
