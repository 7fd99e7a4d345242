// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "die.h"
#include "json.h"

/* What goes before the next member. */
static const char *separator = "";

/* Names need no escaping. */
static void begin_member(const char *name, const char *start)
{
	printf("%s\"%s\": %s", separator, name, start);
	separator = ", ";
}

void json_begin(void)
{
	putchar('{');
}

void json_end(void)
{
	puts("}");
	if (fflush(stdout) || ferror(stdout))
		die(STATUS_FAILED, "Send the output elsewhere.", "cannot write the result: %m");
}

void json_open(const char *name)
{
	begin_member(name, "{");
	separator = "";
}

void json_close(void)
{
	putchar('}');
	separator = ", ";
}

void json_break(void)
{
	separator = *separator ? ",\n " : "\n ";
}

void json_count(const char *name, uint64_t value)
{
	begin_member(name, "");
	printf("%" PRIu64, value);
}

void json_count_or_null(const char *name, uint64_t value)
{
	if (value)
		json_count(name, value);
	else
		begin_member(name, "null");
}

void json_counts(const char *name, const uint64_t *values, size_t count)
{
	begin_member(name, "[");
	for (size_t i = 0; i < count; i++)
		printf("%s%" PRIu64, i ? ", " : "", values[i]);
	putchar(']');
}

void json_real(const char *name, double value)
{
	begin_member(name, "");
	printf(isfinite(value) ? "%.9f" : "null", value);
}

void json_flag(const char *name, bool value)
{
	begin_member(name, value ? "true" : "false");
}

void json_text(const char *name, const char *value)
{
	if (!value || !*value) {
		begin_member(name, "null");
		return;
	}
	begin_member(name, "\"");
	for (const unsigned char *c = (const unsigned char *)value; *c; c++)
		printf(*c < ' ' || *c == '"' || *c == '\\' ? "\\u%04x" : "%c", *c);
	putchar('"');
}

static void add_window_value(void *context, const char *group, const char *name, uint64_t value)
{
	const char **open_group = context;

	if (group && (!*open_group || strcmp(group, *open_group))) {
		if (*open_group)
			json_close();
		json_open(group);
		*open_group = group;
	}
	json_count(name, value);
}

void json_window(const struct window *window)
{
	const char *open_group = NULL;

	json_open("window");
	window_report(window, add_window_value, &open_group);
	if (open_group)
		json_close();
	json_close();
}

void json_timeline(const struct timeline *timeline, const struct window *window)
{
	json_open("timeline");
	json_count("span_ns", window->end.clock_ns - window->start.clock_ns);
	json_count("step_ns", timeline->step_ns);
	json_counts("counts", timeline->counts, timeline->current + 1);
	json_close();
}

void json_latencies(const char *name, const struct histogram *latencies)
{
	size_t first = 0, end = sizeof(latencies->buckets) / sizeof(*latencies->buckets);

	while (end && !latencies->buckets[end - 1])
		end--;
	while (first < end && !latencies->buckets[first])
		first++;
	json_open(name);
	json_count("mean", latencies->count ? latencies->sum / latencies->count : 0);
	json_count("p50", histogram_percentile(latencies, 500));
	json_count("p90", histogram_percentile(latencies, 900));
	json_count("p99", histogram_percentile(latencies, 990));
	json_count("p999", histogram_percentile(latencies, 999));
	json_count("max", latencies->max);
	json_count("first_bin", first);
	json_counts("bins", latencies->buckets + first, end - first);
	json_close();
}
