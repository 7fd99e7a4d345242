// SPDX-License-Identifier: MIT
/* Index lookups as chains of dependent reads. docs/chains.md is its manual. */
#include <string.h>

#include "cli.h"
#include "lookups.h"

static const char usage[] = "Usage: lookups COMMAND [OPTION]... PATH\n"
			    "Look keys up in an index on a drive, with no cache.\n";

static const struct cli_command commands[] = {
	{ "load", "PATH", "make an index: nodes of 512 bytes, values of 64" },
	{ "run", "PATH", "look random keys up in it" },
	{ 0 },
};

int main(int argc, char **argv)
{
	struct options o = {
		.levels = 6, .fanout = 10, .engine = "auto", .place = "auto",
		.operations = 100000, .in_flight = 128, .range = 1, .seed = 1,
	};
	const struct cli_option options[] = {
		CLI_FOR("load"),
		CLI_COUNT("levels", &o.levels, 1, MOST_LEVELS, "of nodes; a value is one more read"),
		CLI_COUNT("fanout", &o.fanout, 2, NODE_KEYS, "links in a node"),
		CLI_FLAG("overwrite", &o.overwrite, "destroy what PATH holds"),
		CLI_FOR("run"),
		CLI_TEXT("place", "NAME", &o.place, "where steps run: library, host, device or select"),
		CLI_TEXT("engine", "NAME", &o.engine, "a backend of libhitchhike"),
		CLI_COUNT("operations", &o.operations, 1, UINT64_C(1) << 40, "lookups to make"),
		CLI_COUNT("in-flight", &o.in_flight, 1, HITCHHIKE_MAX_DEPTH, "lookups at a time"),
		CLI_COUNT("merge", &o.merge, 1, HITCHHIKE_MAX_MERGE,
			  "lookups that start together (half of those in flight)"),
		CLI_COUNT("range", &o.range, 1, 1000, "consecutive values that a lookup adds up"),
		CLI_COUNT("padding", &o.padding, 0, MOST_PADDING, "turns of an empty loop in each step"),
		CLI_COUNT("patience-ns", &o.patience_ns, 1, UINT32_MAX,
			  "with select, the longest step for the drive"),
		CLI_COUNT("seed", &o.seed, 0, UINT64_MAX, "picks the keys"),
		{ 0 },
	};
	const struct cli_program program = { "lookups", usage, commands, options };
	struct cli_call call = cli_parse(&program, argc, argv);

	o.path = call.operands[0];
	if (!strcmp(o.engine, "nil"))
		die(STATUS_REFUSED, "Choose another engine.", "nil moves no data, so it finds nothing");
	if (!o.merge)
		o.merge = o.in_flight < 2 * HITCHHIKE_MAX_MERGE ? (o.in_flight + 1) / 2 :
								  HITCHHIKE_MAX_MERGE;
	if (o.merge > o.in_flight)
		o.merge = o.in_flight;

	if (!strcmp(call.command, "load"))
		load_command(&o);
	else
		run_command(&o);
}
