// SPDX-License-Identifier: MIT
#include <ctype.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "die.h"
#include "quantity.h"
#include "util.h"

/* Units are in rising order. Of a unit's spellings, the first is the one that is printed. */
static const struct scale {
	const char *noun, *examples;
	struct unit {
		uint64_t factor;
		const char *spellings[4];
	} units[6];
} scales[] = {
	[QUANTITY_COUNT] = { "whole number", "64 or 1e6", { { 1, { "" } } } },
	[QUANTITY_SIZE] = { "size", "4096, 4k or 1.5G", {
		{ 1, { "", "b" } },
		{ 1ULL << 10, { "KiB", "kb", "k" } },
		{ 1ULL << 20, { "MiB", "mb", "m" } },
		{ 1ULL << 30, { "GiB", "gb", "g" } },
		{ 1ULL << 40, { "TiB", "tb", "t" } },
	} },
	[QUANTITY_DURATION] = { "duration", "500ms, 30s or 5m", {
		{ NS_PER_MS, { "ms" } },
		{ NS_PER_SECOND, { "s", "sec", "" } },
		{ 60 * NS_PER_SECOND, { "m", "min" } },
		{ 3600 * NS_PER_SECOND, { "h" } },
	} },
	[QUANTITY_LATENCY] = { "time", "500ns, 70us or 4ms", {
		{ 1, { "ns" } },
		{ 1000, { "us", "µs", "μs" } },
		{ NS_PER_MS, { "ms" } },
		{ NS_PER_SECOND, { "s" } },
	} },
};

/* Zero if the scale has no such unit. */
static uint64_t factor_of(const struct scale *scale, const char *word)
{
	for (const struct unit *unit = scale->units; unit->factor; unit++)
		for (const char *const *spelling = unit->spellings; *spelling; spelling++)
			if (!strcasecmp(word, *spelling))
				return unit->factor;
	return 0;
}

/* Negative if the text is none. A long double holds every 64-bit number exactly. */
static long double value_of(enum quantity kind, const char *text)
{
	size_t length = strspn(text, "0123456789_.eE+-"), used = 0;
	uint64_t factor = factor_of(&scales[kind], text + length + strspn(text + length, " "));
	char number[length + 1], *end;
	long double value;

	for (size_t i = 0; i < length; i++)
		if (text[i] != '_')
			number[used++] = text[i];
	number[used] = '\0';
	value = strtold(number, &end) * factor;
	if ((!isdigit((unsigned char)*text) && *text != '.') || *end || !factor || value > UINT64_MAX)
		return -1;
	/* Half of Europe writes 1.500 for 1500, while a script may well print a time so. */
	if (kind != QUANTITY_DURATION && strlen(number) <= strlen("999.990") &&
	    !fnmatch("[1-9]*.[0-9][0-9]0", number, 0))
		return -1;
	if (factor == 1)
		return value == (uint64_t)value ? value : -1;
	return value + 0.5; /* to the nearest byte or nanosecond */
}

uint64_t parse_quantity(enum quantity kind, const char *option, const char *text, uint64_t least,
			uint64_t most)
{
	long double value = value_of(kind, text);
	char remedy[160], low[32], high[32];

	if (value >= least && value < most + 1.0L)
		return value;
	snprintf(remedy, sizeof(remedy), "Give a %s from %s to %s, written like %s.",
		 scales[kind].noun, format_quantity(kind, least, low),
		 format_quantity(kind, most, high), scales[kind].examples);
	die(STATUS_REFUSED, remedy, "--%s cannot be '%s'", option, text);
}

char *format_quantity(enum quantity kind, uint64_t value, char buffer[32])
{
	const struct unit *unit = scales[kind].units;

	while (value && unit[1].factor && value % unit[1].factor == 0)
		unit++;
	snprintf(buffer, 32, "%" PRIu64 "%s", value / unit->factor, unit->spellings[0]);
	return buffer;
}
