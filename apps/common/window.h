/* SPDX-License-Identifier: MIT */
/*
 * The measured window of a benchmark: what the clock, the CPUs and the kernel's
 * Hitchhike counters did while it ran. All our tools report it.
 *
 * It opens when the last worker enters, which each does after its start-up and
 * ramp, and closes when the last leaves. The struct points to no data, so that
 * processes can share it.
 *
 * If HITCHHIKE_WINDOW_FIFO names a FIFO, a line goes there as the window opens
 * and another as it closes, for collectors outside the process.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define WINDOW_CPU_STATES 8
#define WINDOW_MAX_COUNTERS 64

/* Single reads and writes issued so far, by all workers together. */
struct window_ios {
	uint64_t reads, writes;
};

struct window_counter {
	char name[64];
	uint64_t value;
};

struct window_sample {
	uint64_t clock_ns;
	struct window_ios ios;
	unsigned int cpus; /* zero without /proc/stat */
	uint64_t ticks[WINDOW_CPU_STATES];
	bool exact; /* idle_ns is not rounded to ticks */
	uint64_t idle_ns;
	uint64_t idle_clock_ns; /* when idle_ns was read */
	unsigned int counter_count;
	struct window_counter counters[WINDOW_MAX_COUNTERS];
};

struct window {
	unsigned int to_enter, to_leave;
	bool closed;
	/* Optional. Called just outside the time that is measured, and inside the samples. */
	void (*on_open)(void), (*on_close)(void);
	struct window_sample start, end;
};

typedef struct window_ios window_count_fn(void *context);

/* group is NULL at the top level. The values of a group come together, last. */
typedef void window_value_fn(void *context, const char *group, const char *name,
			     uint64_t value);

void window_init(struct window *window, unsigned int workers);

/* Every worker calls each once, in this order. */
void window_enter(struct window *window, window_count_fn *count, void *context);
void window_leave(struct window *window, window_count_fn *count, void *context);

/* The differences over a closed window, one call each. */
void window_report(const struct window *window, window_value_fn *emit,
		   void *context);

static inline double window_seconds(const struct window *window)
{
	return (window->end.clock_ns - window->start.clock_ns) / 1e9;
}
