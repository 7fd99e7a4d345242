/* SPDX-License-Identifier: MIT */
#pragma once

#include <sys/types.h>

#include "die.h"
#include "json.h"
#include "random.h"
#include "util.h"

#define MOST_FILES 100000000
#define MOST_FILE_SIZE (UINT64_C(1) << 30)
#define NAME_SIZE 48

enum server_kind { NGINX, LIGHTTPD };
/* How nginx reads. The bridge serves the first two. */
enum setting { NOPUSH, SENDFILE, DIRECTIO, THREADS };

struct options {
	const char *folder;
	uint64_t files, file_size;
	bool overwrite;

	unsigned int server, setting;
	uint64_t workers, operations, connections, urgent, seed;
	bool keep_open, bursts, reconnect, unchecked;
	/* The words before the server's command. */
	const char *bridge, *bridge_options[16];
	size_t bridge_option_count;
	bool classes;
};

/* files.c. The folder is the current one. */

struct file_set {
	uint64_t count, mean_size;
};

void load_command(const struct options *options);
struct file_set open_files(const char *folder);
/* Drop them from the page cache. */
void evict_files(const struct file_set *set);
/* Returns the length. */
int name_file(char name[NAME_SIZE], uint64_t file);
bool holds_right_bytes(uint64_t file, uint64_t offset, const char *bytes, size_t size);

/* Anything from half the mean to one and a half times it. */
static inline uint64_t size_of_file(const struct file_set *set, uint64_t file)
{
	return set->mean_size - set->mean_size / 2 + random_mix(~file) % (set->mean_size | 1);
}

/* server.c */

struct server {
	pid_t process;
	uint16_t port, urgent_port;
};

/* Returns once it listens. It ends with this process. */
struct server start_server(const struct options *options, const struct file_set *set);
void stop_server(const struct server *server);
/* The bridge's counts, as a member of the report. */
void json_bridge(void);

/* client.c */

/* Which files to ask for: each once in a random order, and then again. */
struct order {
	const struct file_set *set;
	uint32_t *files;
	uint64_t next; /* atomic */
};

struct tally {
	uint64_t done, errors, bytes, reads;
	struct histogram latency;
	struct timeline progress;
};

struct client;

struct client *open_client(const struct options *options, struct order *order, uint16_t port,
			   uint64_t connections, bool in_bursts);
/* Make so many requests, and wait for all of their answers. */
void ask(struct client *client, uint64_t requests, struct tally *tally);
void close_client(struct client *client);

/* run.c */

void run_command(const struct options *options);
