/* SPDX-License-Identifier: MIT */
#pragma once

#include "die.h"
#include "format.h"
#include "json.h"
#include "random.h"

#define LOAD_ANEW "Make it anew with 'lookups load --overwrite'."
#define MOST_LEVELS 32
#define MOST_RECORDS (UINT64_C(1) << 36)

struct options {
	const char *path;
	uint64_t levels, fanout;
	bool overwrite;

	const char *engine, *place;
	uint64_t operations, in_flight, merge, range, padding, patience_ns, seed;
};

/* Zero if that would be more than MOST_RECORDS. */
static inline uint64_t record_count(uint64_t levels, uint64_t fanout)
{
	uint64_t records = 1;

	while (levels--)
		if ((records *= fanout) > MOST_RECORDS)
			return 0;
	return records;
}

static inline uint64_t number_of(uint64_t key)
{
	return random_mix(key + RANDOM_STEP);
}

/* The commands. Each prints one JSON object. */
void load_command(const struct options *options);
void run_command(const struct options *options);
