// SPDX-License-Identifier: MIT
#include "options.h"

#include <cctype>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <getopt.h>
#include <hitchhike.h>
#include <strings.h>

#include "error.h"
#include "keys.h"

namespace btree {
namespace {

constexpr const char *see_help = "See 'btree --help'.";
constexpr const char *usage = R"(Usage: btree COMMAND [OPTION]... PATH
A larger-than-memory B+-tree for benchmarks, in a file or on a block device.
It has no log: a store that was not closed is lost.

  load     Make a store of records, each with a key of 8 bytes and a value of 120
  run      Run a YCSB workload on it
  check    Read every page, and check every record
  stress   Make a store, and hold random operations on it against a map

load and stress:
  --records N        How many to load (load needs it; stress: 0)
  --page-fill N      How full to make each page, in percent (100)
  --overwrite        Destroy what PATH holds
  --insert-order O   load: hashed or ordered, for these keys and later ones (hashed)
  --reuse            load: keep a store that is still as these options made it
run:
  --ycsb LETTER      A to F (C)
  --distribution D   uniform, zipfian or latest (zipfian; for D always latest)
  --runtime SECONDS  How long to measure (10)
  --ramp SECONDS     How long to run before that (0)
run and stress:
  --operations N     How many to make, in place of a runtime (stress: 100000)
  --seed N           Picks the operations and keys (1)
  --threads N        (1)
run, check and stress:
  --engine NAME      A backend of libhitchhike (auto)
  --cache BYTES      The buffer pool; takes k, M, G and T (16M)
  --tasks N          Cooperative tasks per thread (126)
  --merge N          Misses in a Hitchhike request (64)
  --batch N          Misses in a submission, for the other engines (64)
)";

/* `codes` lists the options that it takes. */
constexpr struct Command {
	const char *name;
	void (*run)(const Options &);
	const char *codes;
} commands[] = {
	{ "load", load_command, "nfiOR" },
	{ "run", run_command, "ydrwosTectmb" },
	{ "check", check_command, "ectmb" },
	{ "stress", stress_command, "nfOosTectmb" },
};

constexpr option long_options[] = {
	{ "records", required_argument, nullptr, 'n' },
	{ "page-fill", required_argument, nullptr, 'f' },
	{ "insert-order", required_argument, nullptr, 'i' },
	{ "overwrite", no_argument, nullptr, 'O' },
	{ "reuse", no_argument, nullptr, 'R' },
	{ "ycsb", required_argument, nullptr, 'y' },
	{ "distribution", required_argument, nullptr, 'd' },
	{ "runtime", required_argument, nullptr, 'r' },
	{ "ramp", required_argument, nullptr, 'w' },
	{ "operations", required_argument, nullptr, 'o' },
	{ "seed", required_argument, nullptr, 's' },
	{ "threads", required_argument, nullptr, 'T' },
	{ "engine", required_argument, nullptr, 'e' },
	{ "cache", required_argument, nullptr, 'c' },
	{ "tasks", required_argument, nullptr, 't' },
	{ "merge", required_argument, nullptr, 'm' },
	{ "batch", required_argument, nullptr, 'b' },
	{},
};

/* One option's text, and its conversions. */
struct Argument {
	const char *name, *text;

	uint64_t count(uint64_t least, uint64_t most) const
	{
		char *end;

		errno = 0;
		uint64_t value = std::strtoull(text, &end, 10);

		if (!std::isdigit(*text & 0xff) || *end || errno || value < least || value > most)
			die(Exit::refused, see_help, "--%s takes a number from %lu to %lu, not '%s'",
			    name, least, most, text);
		return value;
	}

	uint64_t bytes() const
	{
		constexpr const char *units = "kmgt";
		char *end;
		uint64_t value = std::strtoull(text, &end, 10);
		const char *unit = *end ? std::strchr(units, std::tolower(*end & 0xff)) : nullptr;
		unsigned shift = unit ? 10 * (unit - units + 1) : 0;

		end += unit != nullptr;
		if (!std::isdigit(*text & 0xff) || value >> (62 - shift) ||
		    (*end && strcasecmp(end, "b") && (!unit || strcasecmp(end, "ib"))))
			refuse("a size such as 256M");
		return value << shift;
	}

	double seconds(double least) const
	{
		char *end;
		double value = std::strtod(text, &end);

		if (end == text || *end || !(value >= least && value <= 1e9))
			refuse(least ? "seconds, from 0.001" : "seconds");
		return value;
	}

	char letter() const
	{
		char upper = std::toupper(*text & 0xff);

		if (upper < 'A' || upper > 'F' || text[1])
			refuse("a letter from A to F");
		return upper;
	}

	template <class Choice, size_t count>
	Choice one_of(const char *const (&names)[count], const char *wanted) const
	{
		for (size_t i = 0; i < count; i++)
			if (!strcasecmp(text, names[i]))
				return static_cast<Choice>(i);
		refuse(wanted);
	}

	Distribution distribution() const
	{
		return one_of<Distribution>(distribution_names, "uniform, zipfian or latest");
	}

	Order order() const { return one_of<Order>(order_names, "hashed or ordered"); }

	[[noreturn]] void refuse(const char *wanted) const
	{
		die(Exit::refused, see_help, "--%s takes %s, not '%s'", name, wanted, text);
	}
};

void set(Options &o, int code, Argument argument)
{
	constexpr uint64_t huge = uint64_t{ 1 } << 48;

	switch (code) {
	case 'n': o.records = argument.count(o.command == load_command, huge); break;
	case 'f': o.page_fill = argument.count(1, 100); break;
	case 'i': o.order = argument.order(); break;
	case 'O': o.overwrite = true; break;
	case 'R': o.reuse = true; break;
	case 'y': o.ycsb = argument.letter(); break;
	case 'd': o.distribution = argument.distribution(); break;
	case 'r': o.runtime = argument.seconds(0.001); break;
	case 'w': o.ramp = argument.seconds(0); break;
	case 'o': o.operations = argument.count(1, huge); break;
	case 's': o.seed = argument.count(0, UINT64_MAX); break;
	case 'T': o.settings.threads = argument.count(1, 1024); break;
	case 'e': o.settings.engine = argument.text; break;
	case 'c': o.settings.cache = argument.bytes(); break;
	case 't': o.settings.tasks = argument.count(1, 4096); break;
	case 'm': o.settings.merge = argument.count(1, HITCHHIKE_MAX_MERGE); break;
	case 'b': o.settings.batch = argument.count(1, HITCHHIKE_MAX_DEPTH); break;
	}
}

const Command &find_command(int argc, char **argv)
{
	for (int i = 1; i < argc; i++) {
		if (!std::strcmp(argv[i], "--help") || !std::strcmp(argv[i], "-h")) {
			std::fputs(usage, stdout);
			std::exit(0);
		}
	}
	for (const Command &command : commands)
		if (argc > 1 && !std::strcmp(argv[1], command.name))
			return command;
	die(Exit::refused, see_help, "the first word must be load, run, check or stress");
}

} // namespace

Options parse_options(int argc, char **argv)
{
	const Command &command = find_command(argc--, argv++);
	Options options;

	options.command = command.run;
	opterr = 0;
	for (int code, index; (code = getopt_long(argc, argv, ":", long_options, &index)) != -1;) {
		if (code == '?' || code == ':')
			die(Exit::refused, see_help, "%s '%s'",
			    code == '?' ? "unknown option" : "no value for", argv[optind - 1]);
		if (!std::strchr(command.codes, code))
			die(Exit::refused, see_help, "%s takes no --%s", command.name,
			    long_options[index].name);
		set(options, code, { long_options[index].name, optarg });
	}
	if (optind != argc - 1)
		die(Exit::refused, see_help, "%s takes one file or device", command.name);
	options.path = argv[optind];
	if (command.run == load_command && !options.records)
		die(Exit::refused, see_help, "load needs --records");
	if (options.reuse && !options.overwrite)
		die(Exit::refused, "Add --overwrite.", "--reuse replaces a store that has changed");
	if (!std::strcmp(options.settings.engine, "nil"))
		die(Exit::refused, "Choose another engine.",
		    "nil moves no data, so it cannot read or write a store");
	if (!std::strcmp(options.settings.engine, "psync"))
		options.settings.batch = 1;
	if (options.ycsb == 'D')
		options.distribution = Distribution::latest;
	return options;
}

} // namespace btree
