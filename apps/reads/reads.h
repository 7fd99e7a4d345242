/* SPDX-License-Identifier: MIT */
#ifndef READS_H
#define READS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "window.h"

enum status { STATUS_FAILED = 1, STATUS_REFUSED = 2 };

enum verify { VERIFY_NONE, VERIFY_STAMP, VERIFY_PREAD };

struct config {
	const char *path;
	const char *engine;
	uint64_t depth, merge, batch, bs, threads, seed;
	uint64_t size; /* zero: the whole target */
	uint64_t ios;  /* zero: bounded by runtime */
	double runtime, ramp;
	enum verify verify;
	bool no_register, fill, overwrite;
};

struct outcome {
	const char *engine;
	unsigned int merge; /* zero unless the engine is Hitchhike's */
	bool fast_path, registered;
	uint64_t verified;
	struct window window;
};

/* main.c: print the cause and the remedy, and exit. */
_Noreturn void die(enum status status, const char *remedy, const char *format, ...)
	__attribute__((format(printf, 3, 4)));
void *allocate(size_t size);

/* options.c */
void parse_options(struct config *config, int argc, char **argv);

/* target.c */
int open_target(struct config *config);
void fill_target(const struct config *config);
void poison_block(const struct config *config, void *block);
void verify_block(const struct config *config, int fd, const void *block,
		  uint64_t offset, void *scratch);

/* run.c */
void run(const struct config *config, int fd, struct outcome *outcome);

#endif
