/* SPDX-License-Identifier: MIT */
/* Clocks, shares of work, and memory. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <time.h>
#include <unistd.h>

#define NS_PER_MS UINT64_C(1000000)
#define NS_PER_SECOND UINT64_C(1000000000)

static inline uint64_t clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}

static inline uint64_t now_ns(void)
{
	return clock_ns(CLOCK_MONOTONIC);
}

/* What falls to one of so many parts. The first ones take the remainder. */
static inline uint64_t share_of(uint64_t total, uint64_t part, uint64_t parts)
{
	return total / parts + (part < total % parts);
}

/*
 * Zeroed, page-aligned, and faulted in before anything is measured. munmap() frees it.
 * Huge pages miss the TLB less, and are cheaper to pin. Dies with the remedy if it cannot.
 */
void *allocate_pages(size_t size, bool huge, const char *remedy);

static inline uint64_t machine_memory(void)
{
	return sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
}

/* The largest resident set so far in bytes, or zero if it is not known. */
uint64_t peak_memory(void);
