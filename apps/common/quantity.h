/* SPDX-License-Identifier: MIT */
/* Counts, sizes and durations, written as hitchhike/model/units.py reads them. */
#pragma once

#include <stdint.h>

/* A size is in bytes, and a duration or a latency in nanoseconds. */
enum quantity { QUANTITY_COUNT, QUANTITY_SIZE, QUANTITY_DURATION, QUANTITY_LATENCY };

/* Dies, blaming the option of this name, unless the text is one from least to most. */
uint64_t parse_quantity(enum quantity kind, const char *option, const char *text, uint64_t least,
			uint64_t most);

/* In the largest unit that keeps it exact. Returns the buffer. */
char *format_quantity(enum quantity kind, uint64_t value, char buffer[32]);
