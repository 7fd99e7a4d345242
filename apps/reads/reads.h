/* SPDX-License-Identifier: MIT */
#pragma once

#include <hitchhike.h>
#include <sys/types.h>

#include "die.h"
#include "histogram.h"
#include "timeline.h"
#include "util.h"
#include "window.h"

enum pattern { PATTERN_RANDOM, PATTERN_SEQUENTIAL };
enum direction { READ, WRITE, DIRECTIONS };
enum verify { VERIFY_NONE, VERIFY_STAMP, VERIFY_PREAD };

/* The engine that is no backend of the library: direct.c. */
#define DIRECT_ENGINE "liburing"

struct target {
	const char *path;
	int fd;
};

struct config {
	struct target *targets;
	unsigned int target_count;
	const char *engine;
	const char *ring; /* as in struct hitchhike_options */
	uint64_t depth, merge, batch, bs, threads, seed;
	uint64_t reap;
	uint64_t max_workers; /* zero: the backend's default */
	uint64_t size;	      /* zero: the whole of the smallest target */
	uint64_t ios;	      /* zero: bounded by runtime */
	uint64_t extents;     /* zero: as the file system likes */
	uint64_t rate;	      /* zero: as fast as the depth allows */
	uint64_t read_share;  /* in percent */
	double theta;	      /* of Zipf's law, or zero for uniform offsets */
	uint64_t runtime_ns, ramp_ns;
	enum pattern pattern;
	enum verify verify;
	bool no_register, fill, overwrite, probe, window;
};

/* What a worker's engine turned out to be. */
struct setup {
	const char *engine;
	char ring[160];	    /* empty without one */
	unsigned int merge; /* zero unless the engine is Hitchhike's */
	bool fast_path, registered;
};

/* What has completed. */
struct tally {
	struct histogram latency[DIRECTIONS];
	struct timeline timeline;
};

struct outcome {
	struct setup setup;
	uint64_t verified;
	struct window window;
	struct tally tally;
};

static inline bool writes(const struct config *config)
{
	return config->read_share < 100;
}

/* It lasts until exit. */
static inline void *allocate(size_t size)
{
	return allocate_pages(size, false, "Lower --depth, --bs or --threads.");
}

/* target.c */
mode_t check_type(const char *path);
struct hitchhike_geometry geometry_of(const struct target *target);
void check_fits(const struct config *config, const char *path, uint64_t size);
void open_target(struct target *target, bool to_write);
void open_targets(struct config *config);
void stamp(uint64_t *words, size_t bytes, uint64_t offset);
void poison_block(const struct config *config, void *block);
void verify_block(const struct config *config, const struct target *target,
		  const void *block, uint64_t offset, void *scratch);

/* extents.c */
void split_file(const struct target *target, uint64_t size, uint64_t extents);
void check_extents(const struct target *target, uint64_t size, uint64_t extents);

/* fill.c */
void fill_target(const struct config *config);

/* run.c */
void run(const struct config *config, struct outcome *outcome);
