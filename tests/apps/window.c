// SPDX-License-Identifier: MIT
/* Reports a window of a host of 200 CPUs, of which one is busy, sampled 4 ms outside each end. */
#include <inttypes.h>
#include <stdio.h>

#include "window.h"

#define MS UINT64_C(1000000)

static void print(void *context, const char *group, const char *name, uint64_t value)
{
	printf("%s %" PRIu64 "\n", name, value);
}

int main(void)
{
	struct window window = {
		.start = { .cpus = 200, .idle_clock_ns = 0, .clock_ns = 4 * MS },
		.end = { .cpus = 200, .clock_ns = 1004 * MS, .idle_clock_ns = 1008 * MS,
			 .idle_ns = 199 * 1008 * MS },
	};

	window_report(&window, print, NULL);
	return 0;
}
