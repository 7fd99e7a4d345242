/* SPDX-License-Identifier: MIT */
/* A program's result: one JSON object on standard output, printed as it is built. */
#pragma once

#include <stddef.h>

#include "histogram.h"
#include "timeline.h"
#include "window.h"

void json_begin(void);
/* Dies if the result could not be written. */
void json_end(void);

/* A nested object. */
void json_open(const char *name);
void json_close(void);
/* Start the next member on a new line. */
void json_break(void);

void json_count(const char *name, uint64_t value);
void json_count_or_null(const char *name, uint64_t value); /* null for zero */
void json_counts(const char *name, const uint64_t *values, size_t count);
void json_real(const char *name, double value);
void json_flag(const char *name, bool value);
void json_text(const char *name, const char *value); /* null for NULL or an empty one */

void json_latencies(const char *name, const struct histogram *latencies);
/* The members of these names. The timeline's origin is the window's start. */
void json_window(const struct window *window);
void json_timeline(const struct timeline *timeline, const struct window *window);
