// SPDX-License-Identifier: MIT
/* A larger-than-memory B+-tree with a YCSB driver. docs/btree.md is its manual. */
#include <cstring>
#include <hitchhike.h>
#include <string_view>

#include "keys.h"
#include "options.h"

using namespace btree;

namespace {

constexpr char usage[] = R"(Usage: btree COMMAND [OPTION]... PATH
A larger-than-memory B+-tree for benchmarks, in a file or on a block device.
It has no log: a store that was not closed is lost.
)";

constexpr cli_command commands[] = {
	{ "load", "PATH", "make a store of records: keys of 8 bytes, values of 120" },
	{ "run", "PATH", "run a YCSB workload on it" },
	{ "get", "PATH", "look random keys up with no cache, as chains of reads" },
	{ "check", "PATH", "read every page, and check every record" },
	{ "stress", "PATH", "make a store, and hold random operations against a map" },
	{},
};

/* Returns the command. */
std::string_view parse_options(Options &o, int argc, char **argv)
{
	constexpr uint64_t huge = uint64_t{ 1 } << 48;
	Settings &settings = o.settings;
	unsigned order = unsigned(o.order), distribution = unsigned(o.distribution);
	const cli_option options[] = {
		CLI_FOR("load"),
		CLI_COUNT("records", &o.records, 1, huge, "how many to load"),
		CLI_CHOICE("insert-order", "ORDER", &order, order_names,
			   "of these keys and later ones"),
		CLI_FLAG("reuse", &o.reuse, "keep a store that is still as these options made it"),
		CLI_FOR("stress"),
		CLI_COUNT("records", &o.records, 0, huge, "how many to start with"),
		CLI_FOR("load stress"),
		CLI_COUNT("page-fill", &o.page_fill, 1, 100,
			  "how full to make each page, in percent"),
		CLI_FLAG("overwrite", &o.overwrite, "destroy what PATH holds"),
		CLI_FOR("run"),
		CLI_CHOICE("ycsb", "LETTER", &o.ycsb, ycsb_names, "the workload"),
		CLI_CHOICE("distribution", "NAME", &distribution, distribution_names,
			   "of all but D"),
		CLI_DURATION("runtime", &o.runtime_ns, NS_PER_MS, "how long to measure"),
		CLI_DURATION("ramp", &o.ramp_ns, 0, "how long to run before that"),
		CLI_FOR("get"),
		CLI_TEXT("place", "NAME", &o.place, "where steps run: library, host, device or select"),
		CLI_FOR("run get stress"),
		CLI_COUNT("operations", &o.operations, 1, huge,
			  "in place of a runtime (get, stress: 100000)"),
		CLI_COUNT("seed", &o.seed, 0, UINT64_MAX, "picks the operations and keys"),
		CLI_FOR("run stress"),
		CLI_COUNT("threads", &settings.threads, 1, 1024,
			  "they share the tree and the cache"),
		CLI_FOR("run get check stress"),
		CLI_TEXT("engine", "NAME", &settings.engine, "a backend of libhitchhike"),
		CLI_COUNT("tasks", &settings.tasks, 1, 4096, "cooperative tasks per thread"),
		CLI_COUNT("merge", &settings.merge, 1, HITCHHIKE_MAX_MERGE,
			  "misses in a Hitchhike request"),
		CLI_FOR("run check stress"),
		CLI_SIZE("cache", &settings.cache, 1, huge, "the buffer pool"),
		CLI_COUNT("batch", &settings.batch, 1, HITCHHIKE_MAX_DEPTH,
			  "misses in a submission, for the other engines"),
		{},
	};
	const cli_program program = { "btree", usage, commands, options };
	cli_call call = cli_parse(&program, argc, argv);

	o.path = call.operands[0];
	o.order = Order(order);
	o.distribution = *ycsb_names[o.ycsb] == 'D' ? Distribution::latest : Distribution(distribution);
	if (!std::strcmp(call.command, "load") && !o.records)
		cli_refuse("load needs --records");
	if (!std::strcmp(call.command, "get") && !o.operations)
		o.operations = 100000;
	if (o.reuse && !o.overwrite)
		die(STATUS_REFUSED, "Add --overwrite.", "--reuse replaces a store that has changed");
	if (!std::strcmp(settings.engine, "nil"))
		die(STATUS_REFUSED, "Choose another engine.",
		    "nil moves no data, so it cannot read or write a store");
	if (!std::strcmp(settings.engine, "psync"))
		settings.batch = 1;
	return call.command;
}

} // namespace

int main(int argc, char **argv)
{
	Options options;
	std::string_view command = parse_options(options, argc, argv);

	if (command == "load")
		load_command(options);
	else if (command == "run")
		run_command(options);
	else if (command == "get")
		get_command(options);
	else if (command == "check")
		check_command(options);
	else
		stress_command(options);
}
