// SPDX-License-Identifier: MIT
/* reads: the least client that reads a target, and what that cost. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "cli.h"
#include "json.h"
#include "reads.h"
#include "zipf.h"

static const char usage[] =
	"Usage: reads [OPTION]... PATH...\n"
	"       reads --probe PATH\n"
	"       reads --fill [--size SIZE] [--overwrite | --extents N] PATH\n"
	"Read files or drives with O_DIRECT, and print the result as JSON.\n";

static const char *const pattern_names[] = { "randread", "read", NULL };
static const char *const verify_names[] = { "none", "stamp", "pread", NULL };

static void add_ring_option(void *config, const char *text)
{
	struct config *c = config;
	char *list = allocate((c->ring ? strlen(c->ring) : 0) + strlen(text) + 2);

	if (c->ring)
		sprintf(list, "%s,", c->ring);
	c->ring = strcat(list, text);
}

static void set_distribution(void *config, const char *text)
{
	static const char zipf[] = "zipf:";
	struct config *c = config;
	char *end = NULL;

	c->theta = 0;
	if (!strcasecmp(text, "uniform"))
		return;
	if (!strncasecmp(text, zipf, strlen(zipf)))
		c->theta = strtod(text + strlen(zipf), &end);
	if (!end || *end || !(c->theta > 0 && c->theta <= ZIPF_MOST_THETA))
		die(STATUS_REFUSED, "Write uniform, or like zipf:0.99, above 0 and up to 10.",
		    "--distribution cannot be '%s'", text);
}

static struct cli_call parse_options(struct config *c, int argc, char **argv)
{
	bool list_engines = false, version = false;
	const struct cli_option options[] = {
		CLI_TEXT("engine", "NAME", &c->engine, "auto, or one of --list-engines"),
		CLI_COUNT("depth", &c->depth, 1, HITCHHIKE_MAX_DEPTH, "reads in flight per thread"),
		CLI_COUNT("merge", &c->merge, 1, HITCHHIKE_MAX_MERGE,
			  "reads in a Hitchhike request"),
		CLI_COUNT("batch", &c->batch, 1, HITCHHIKE_MAX_DEPTH,
			  "most reads in a submission, for the other engines"),
		CLI_COUNT("reap", &c->reap, 1, HITCHHIKE_MAX_DEPTH,
			  "completions to wait for before refilling"),
		CLI_CALL("ring", "NAME=VALUE", add_ring_option,
			 "change the engine's ring; repeat it, or use commas:" CLI_NEW_LINE
			 "registered_files, registered_buffers, force_async, iopoll and" CLI_NEW_LINE
			 "sqpoll (0 or 1), sqpoll_cpu, taskrun (interrupt, coop, defer)"),
		CLI_COUNT("max-workers", &c->max_workers, 1, HITCHHIKE_MAX_DEPTH,
			  "most worker threads of a ring, or of the engine 'threads'"),
		CLI_CHOICE("rw", "PATTERN", &c->pattern, pattern_names, "at random, or in order"),
		CLI_CALL("distribution", "NAME", set_distribution,
			 "of random offsets: uniform, or zipf:THETA (uniform)"),
		CLI_COUNT("read-share", &c->read_share, 0, 100,
			  "percent of the I/Os that read; the rest write"),
		CLI_COUNT("rate", &c->rate, 1, NS_PER_SECOND,
			  "I/Os to offer a second, over all threads"),
		CLI_SIZE("bs", &c->bs, 1, 1 << 30, "size of a read"),
		CLI_SIZE("size", &c->size, 1, 1ULL << 62,
			 "read only this much, from the start of each target"),
		CLI_COUNT("threads", &c->threads, 1, 1024, "each has its own queue"),
		CLI_DURATION("runtime", &c->runtime_ns, NS_PER_MS, "how long to measure"),
		CLI_COUNT("ios", &c->ios, 1, INT64_MAX,
			  "measure this many reads instead, over all threads"),
		CLI_DURATION("ramp", &c->ramp_ns, 0, "how long to read before measuring"),
		CLI_COUNT("seed", &c->seed, 0, UINT64_MAX, "picks the offsets"),
		CLI_CHOICE("verify", "HOW", &c->verify, verify_names,
			   "check every block against what --fill wrote," CLI_NEW_LINE
			   "or against an ordinary read"),
		CLI_FLAG("window", &c->window, "set the measured window of a `command` experiment"),
		CLI_FLAG("no-register", &c->no_register,
			 "do not register the buffers with the kernel"),
		CLI_FLAG("probe", &c->probe,
			 "print PATH's geometry, and whether each backend works on it"),
		CLI_FLAG("fill", &c->fill, "create PATH, each 8-byte word holding its own offset"),
		CLI_FLAG("overwrite", &c->overwrite,
			 "let --fill or --read-share destroy an existing file or device"),
		CLI_COUNT("extents", &c->extents, 1, UINT32_MAX,
			  "have --fill give the new file at least N extents"),
		CLI_FLAG("list-engines", &list_engines, "print the engines' names"),
		CLI_FLAG("version", &version, "print the version"),
		{ 0 },
	};
	const struct cli_program program = { "reads", usage, NULL, options, c };
	struct cli_call call = cli_parse(&program, argc, argv);

	if (version) {
		puts("reads, on libhitchhike " LIBRARY_VERSION);
		exit(0);
	}
	if (list_engines) {
		for (unsigned int i = 0; hitchhike_backend_name(i); i++)
			puts(hitchhike_backend_name(i));
		puts(DIRECT_ENGINE);
		exit(0);
	}
	return call;
}

static void settle_options(struct config *c, struct cli_call call)
{
	c->target_count = call.operand_count;
	if (!c->target_count || (c->target_count > 1 && (c->fill || c->probe)))
		cli_refuse("name one file or block device");
	c->targets = allocate(c->target_count * sizeof(*c->targets));
	for (unsigned int i = 0; i < c->target_count; i++)
		c->targets[i].path = call.operands[i];

	if (c->fill && c->probe)
		cli_refuse("--fill and --probe do not go together");
	if (c->overwrite && !c->fill && !writes(c))
		cli_refuse("--overwrite goes only with --fill, or a --read-share below 100");
	if (writes(c) && !c->overwrite)
		die(STATUS_REFUSED, "Add --overwrite if its contents may be lost.",
		    "--read-share %" PRIu64 " writes to %s", c->read_share, c->targets->path);
	if (writes(c) && c->verify)
		cli_refuse("--verify cannot tell what a block holds once there are writes");
	if (c->theta && c->pattern != PATTERN_RANDOM)
		cli_refuse("--distribution goes only with --rw randread");
	if (c->extents && (!c->fill || c->overwrite))
		cli_refuse("--extents goes only with --fill of a new file");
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

/* A target's geometry, and what each backend makes of it. */
static void probe(struct target *target)
{
	struct hitchhike_geometry geometry;

	open_target(target, false);
	geometry = geometry_of(target);
	json_begin();
	json_count("version", 1);
	json_open("geometry");
	json_count("size", geometry.size);
	json_count_or_null("block_size", geometry.block_size);
	json_count_or_null("buffer_alignment", geometry.buffer_alignment);
	json_count_or_null("physical_block_size", geometry.physical_block_size);
	json_count_or_null("max_transfer", geometry.max_transfer);
	json_close();
	json_open("backends");
	for (unsigned int i = 0; hitchhike_backend_name(i); i++) {
		struct hitchhike_error why = { 0 };
		int ret = hitchhike_try_backend(target->fd, hitchhike_backend_name(i), &why);

		json_break();
		json_open(hitchhike_backend_name(i));
		json_flag("works", ret >= 0);
		if (ret) {
			json_text("reason", why.cause);
			json_text("remedy", why.remedy);
		}
		json_close();
	}
	json_close();
	json_end();
}

static void print_outcome(const struct config *c, const struct outcome *o)
{
	const struct setup *setup = &o->setup;
	uint64_t reads = o->window.end.ios.reads - o->window.start.ios.reads;
	uint64_t written = o->window.end.ios.writes - o->window.start.ios.writes;

	json_begin();
	json_count("version", 1);
	json_text("engine", setup->engine);
	json_flag("fast_path", setup->fast_path);
	json_flag("registered_buffers", setup->registered);
	json_text("ring", setup->ring);
	json_text("rw", pattern_names[c->pattern]);
	json_count("depth", c->depth);
	json_count_or_null("merge", setup->merge);
	json_count_or_null("batch", setup->merge ? 0 : c->batch);
	json_count("bs", c->bs);
	json_count("threads", c->threads);
	json_count("size", c->size);
	json_count("seed", c->seed);
	json_text("verify", c->verify ? verify_names[c->verify] : NULL);
	json_count("verified", o->verified);
	json_count("reads", reads);
	json_count("writes", written);
	json_real("seconds", window_seconds(&o->window));
	json_real("iops", (reads + written) / window_seconds(&o->window));
	json_latencies("read_latency_ns", &o->tally.latency[READ]);
	json_latencies("write_latency_ns", &o->tally.latency[WRITE]);
	json_timeline(&o->tally.timeline, &o->window);
	json_window(&o->window);
	json_end();
}

int main(int argc, char **argv)
{
	static struct outcome outcome;
	struct config config = {
		.engine = "auto",
		.depth = 256,
		.merge = 64,
		.batch = 64,
		.reap = 1,
		.bs = 4096,
		.read_share = 100,
		.threads = 1,
		.seed = 1,
		.runtime_ns = 10 * NS_PER_SECOND,
	};

	settle_options(&config, parse_options(&config, argc, argv));
	if (config.fill) {
		fill_target(&config);
	} else if (config.probe) {
		probe(config.targets);
	} else {
		open_targets(&config);
		run(&config, &outcome);
		print_outcome(&config, &outcome);
	}
	return 0;
}
