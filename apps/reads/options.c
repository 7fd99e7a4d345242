// SPDX-License-Identifier: MIT
/* The command line. */
#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "reads.h"

#define SEE_HELP "See 'reads --help'."

static const char usage[] =
	"Usage: reads [OPTION]... PATH...\n"
	"       reads --probe PATH\n"
	"       reads --fill [--size BYTES] [--overwrite | --extents N] PATH\n"
	"Read files or drives with O_DIRECT, and print the result as JSON.\n"
	"\n"
	"  --engine NAME      auto (default), or one of --list-engines\n"
	"  --depth N          reads in flight a thread (256)\n"
	"  --merge N          reads in a Hitchhike request (64)\n"
	"  --batch N          most reads in a submission, for the other engines (64)\n"
	"  --reap N           completions to wait for before refilling (1)\n"
	"  --ring NAME=VALUE  change the engine's ring; repeat it, or use commas:\n"
	"                     registered_files, registered_buffers, force_async, iopoll\n"
	"                     and sqpoll (0 or 1), sqpoll_cpu, taskrun (interrupt, coop, defer)\n"
	"  --max-workers N    most worker threads of a ring, or of the engine 'threads'\n"
	"  --rw PATTERN       randread (default), or read for one block after another\n"
	"  --bs BYTES         size of a read (4k)\n"
	"  --size BYTES       read only this much, from the start of each target\n"
	"  --threads N        each has its own queue (1)\n"
	"  --runtime SECONDS  how long to measure (10)\n"
	"  --ios N            measure this many reads instead, over all threads\n"
	"  --ramp SECONDS     how long to read before measuring (0)\n"
	"  --seed N           picks the offsets (1)\n"
	"  --verify HOW       check every block: 'stamp' against what --fill wrote,\n"
	"                     'pread' against an ordinary read\n"
	"  --no-register      do not register the buffers with the kernel\n"
	"  --probe            print PATH's geometry, the backends that work on it,\n"
	"                     and why the others do not\n"
	"  --fill             create PATH, each 8-byte word holding its own offset\n"
	"  --overwrite        let --fill destroy an existing file or device\n"
	"  --extents N        have --fill give the new file at least N extents\n"
	"  --version          print the version\n"
	"\n"
	"BYTES takes k, M, G or T, in powers of 1024.\n"
	"Exit status: 0 success, 1 an I/O error or wrong data, 2 bad input or a refusal.\n";

static const struct option options[] = {
	{ "engine", required_argument, NULL, 'e' },
	{ "depth", required_argument, NULL, 'd' },
	{ "merge", required_argument, NULL, 'm' },
	{ "batch", required_argument, NULL, 'b' },
	{ "reap", required_argument, NULL, 'c' },
	{ "ring", required_argument, NULL, 'g' },
	{ "max-workers", required_argument, NULL, 'w' },
	{ "rw", required_argument, NULL, 'P' },
	{ "bs", required_argument, NULL, 'B' },
	{ "size", required_argument, NULL, 's' },
	{ "threads", required_argument, NULL, 't' },
	{ "runtime", required_argument, NULL, 'r' },
	{ "ios", required_argument, NULL, 'n' },
	{ "ramp", required_argument, NULL, 'R' },
	{ "seed", required_argument, NULL, 'S' },
	{ "verify", required_argument, NULL, 'v' },
	{ "no-register", no_argument, NULL, 'u' },
	{ "probe", no_argument, NULL, 'p' },
	{ "fill", no_argument, NULL, 'f' },
	{ "overwrite", no_argument, NULL, 'o' },
	{ "extents", required_argument, NULL, 'x' },
	{ "list-engines", no_argument, NULL, 'l' },
	{ "version", no_argument, NULL, 'V' },
	{ "help", no_argument, NULL, 'h' },
	{ 0 },
};

static uint64_t parse_count(const char *name, uint64_t min, uint64_t max)
{
	uint64_t value;
	char *end;

	errno = 0;
	value = strtoull(optarg, &end, 10);
	if (!isdigit((unsigned char)*optarg) || *end || errno || value < min ||
	    value > max)
		die(STATUS_REFUSED, SEE_HELP,
		    "--%s must be a whole number from %" PRIu64 " to %" PRIu64 ", not '%s'",
		    name, min, max, optarg);
	return value;
}

static uint64_t parse_bytes(const char *name, uint64_t max)
{
	static const char units[] = "kmgt";
	const char *unit;
	uint64_t value;
	int shift = 0;
	char *end;

	value = strtoull(optarg, &end, 10);
	end += *end == ' ';
	unit = *end ? strchr(units, tolower((unsigned char)*end)) : NULL;
	if (unit) {
		shift = 10 * (unit - units + 1);
		end += tolower((unsigned char)end[1]) == 'i' ? 2 : 1;
	}
	if (!isdigit((unsigned char)*optarg) || (*end && strcasecmp(end, "b")) ||
	    !value || value > max >> shift)
		die(STATUS_REFUSED, "Write a size like 4096, 4k or 1GiB.",
		    "--%s must be from 1 to %" PRIu64 " bytes, not '%s'", name, max,
		    optarg);
	return value << shift;
}

static double parse_seconds(const char *name, double min)
{
	char *end;
	double value = strtod(optarg, &end);

	if (end == optarg || (*end && strcmp(end, "s")) ||
	    !(value >= min && value <= 1e9))
		die(STATUS_REFUSED, SEE_HELP,
		    "--%s must be a number of seconds, %g or more, not '%s'", name,
		    min, optarg);
	return value;
}

static enum verify parse_verify(void)
{
	if (!strcmp(optarg, "stamp"))
		return VERIFY_STAMP;
	if (!strcmp(optarg, "pread"))
		return VERIFY_PREAD;
	die(STATUS_REFUSED, "Choose 'stamp' or 'pread'.",
	    "unknown way to verify '%s'", optarg);
}

static bool parse_sequential(void)
{
	if (strcmp(optarg, "read") && strcmp(optarg, "randread"))
		die(STATUS_REFUSED, "Choose 'randread' or 'read'.",
		    "unknown pattern '%s'", optarg);
	return !strcmp(optarg, "read");
}

static const char *add_to_list(const char *list)
{
	char *longer;

	if (!list)
		return optarg;
	longer = allocate(strlen(list) + strlen(optarg) + 2);
	sprintf(longer, "%s,%s", list, optarg);
	return longer;
}

static void apply(struct config *c, int option, const char *name)
{
	switch (option) {
	case 'e':
		c->engine = optarg;
		break;
	case 'd':
		c->depth = parse_count(name, 1, HITCHHIKE_MAX_DEPTH);
		break;
	case 'm':
		c->merge = parse_count(name, 1, HITCHHIKE_MAX_MERGE);
		break;
	case 'b':
		c->batch = parse_count(name, 1, HITCHHIKE_MAX_DEPTH);
		break;
	case 'c':
		c->reap = parse_count(name, 1, HITCHHIKE_MAX_DEPTH);
		break;
	case 'g':
		c->ring = add_to_list(c->ring);
		break;
	case 'w':
		c->max_workers = parse_count(name, 1, HITCHHIKE_MAX_DEPTH);
		break;
	case 'P':
		c->sequential = parse_sequential();
		break;
	case 'p':
		c->probe = true;
		break;
	case 'B':
		c->bs = parse_bytes(name, 1 << 30);
		break;
	case 's':
		c->size = parse_bytes(name, INT64_MAX);
		break;
	case 't':
		c->threads = parse_count(name, 1, 1024);
		break;
	case 'r':
		c->runtime = parse_seconds(name, 0.001);
		break;
	case 'n':
		c->ios = parse_count(name, 1, INT64_MAX);
		break;
	case 'R':
		c->ramp = parse_seconds(name, 0);
		break;
	case 'S':
		c->seed = parse_count(name, 0, UINT64_MAX);
		break;
	case 'v':
		c->verify = parse_verify();
		break;
	case 'u':
		c->no_register = true;
		break;
	case 'f':
		c->fill = true;
		break;
	case 'o':
		c->overwrite = true;
		break;
	case 'x':
		c->extents = parse_count(name, 1, UINT32_MAX);
		break;
	case 'l':
		for (unsigned int i = 0; hitchhike_backend_name(i); i++)
			puts(hitchhike_backend_name(i));
		puts(DIRECT_ENGINE);
		exit(0);
	case 'V':
		puts("reads, on libhitchhike " LIBRARY_VERSION);
		exit(0);
	case 'h':
		fputs(usage, stdout);
		exit(0);
	}
}

void parse_options(struct config *c, int argc, char **argv)
{
	int option, index = 0;

	*c = (struct config){
		.engine = "auto",
		.depth = 256,
		.merge = 64,
		.batch = 64,
		.reap = 1,
		.bs = 4096,
		.threads = 1,
		.seed = 1,
		.runtime = 10,
	};
	while ((option = getopt_long(argc, argv, ":h", options, &index)) != -1) {
		if (option == ':')
			die(STATUS_REFUSED, SEE_HELP, "%s needs a value",
			    argv[optind - 1]);
		if (option == '?' && optopt && strncmp(argv[optind - 1], "--", 2))
			die(STATUS_REFUSED, SEE_HELP, "unknown option '-%c'", optopt);
		if (option == '?')
			die(STATUS_REFUSED, SEE_HELP, "unknown option '%s'",
			    argv[optind - 1]);
		apply(c, option, options[index].name);
	}
	c->target_count = argc - optind;
	if (!c->target_count || (c->target_count > 1 && (c->fill || c->probe)))
		die(STATUS_REFUSED, SEE_HELP, "name one file or block device");
	c->targets = allocate(c->target_count * sizeof(*c->targets));
	for (unsigned int i = 0; i < c->target_count; i++)
		c->targets[i].path = argv[optind + i];

	if (c->fill && c->probe)
		die(STATUS_REFUSED, SEE_HELP, "--fill and --probe do not go together");
	if (c->overwrite && !c->fill)
		die(STATUS_REFUSED, SEE_HELP, "--overwrite goes only with --fill");
	if (c->extents && (!c->fill || c->overwrite))
		die(STATUS_REFUSED, SEE_HELP, "--extents goes only with --fill of a new file");
	if (c->bs % 512)
		die(STATUS_REFUSED, "Direct reads need a multiple of 512 bytes.",
		    "--bs is %" PRIu64, c->bs);
	if (!strcmp(c->engine, "psync"))
		c->depth = 1;
	if (c->batch > c->depth)
		c->batch = c->depth;
	if (c->reap > c->depth)
		c->reap = c->depth;
}
