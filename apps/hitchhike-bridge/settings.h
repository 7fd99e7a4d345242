/* SPDX-License-Identifier: MIT */
/* The launcher's options. They reach the preloaded library through the environment. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

#define FILES_VARIABLE "HITCHHIKE_BRIDGE_FILES"
#define STATS_VARIABLE "HITCHHIKE_BRIDGE_STATS"
/* The numbers of struct settings in order, each followed by a space. */
#define NUMBERS_VARIABLE "HITCHHIKE_BRIDGE_NUMBERS"

struct settings {
	uint64_t p99_ns; /* zero: no target */
	uint64_t batch;	 /* zero: it follows the target */
	uint64_t urgent_port;
	bool zero_copy, all;

	bool active;
	char files[PATH_MAX]; /* with no symbolic link, and a slash at the end */
	size_t files_length;
};

extern struct settings settings;

/* Returns whether the launcher has set any. */
bool read_settings(void);
