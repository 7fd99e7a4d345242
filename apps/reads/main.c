// SPDX-License-Identifier: MIT
/* reads: the least client that reads a target, and what that cost. */
#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "new_file.h"
#include "reads.h"

void die(enum status status, const char *remedy, const char *format, ...)
{
	va_list args;

	/* Never unlocked: of several failing threads, one speaks. */
	flockfile(stderr);
	fputs("reads: ", stderr);
	va_start(args, format);
	vfprintf(stderr, format, args);
	va_end(args);
	fprintf(stderr, "\n  %s\n", remedy);
	new_file_abandon_all();
	_exit(status);
}

/* Zeroed, page-aligned and already faulted in. It lasts until exit. */
void *allocate(size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);

	if (memory == MAP_FAILED)
		die(STATUS_REFUSED, "Lower --depth, --bs or --threads.",
		    "cannot allocate %zu bytes: %s", size, strerror(errno));
	return memory;
}

void print_string(const char *text)
{
	if (!text || !*text) {
		fputs("null", stdout);
		return;
	}
	putchar('"');
	for (const unsigned char *c = (const unsigned char *)text; *c; c++)
		printf(*c < ' ' || *c == '"' || *c == '\\' ? "\\u%04x" : "%c", *c);
	putchar('"');
}

struct printer {
	const char *group;
	const char *comma;
};

static void print_value(void *context, const char *group, const char *name,
			uint64_t value)
{
	struct printer *printer = context;

	if (group && (!printer->group || strcmp(group, printer->group))) {
		printf("%s, \"%s\": {", printer->group ? "}" : "", group);
		printer->group = group;
		printer->comma = "";
	}
	printf("%s\"%s\": %" PRIu64, printer->comma, name, value);
	printer->comma = ", ";
}

static const char *boolean(bool value)
{
	return value ? "true" : "false";
}

static void print_outcome(const struct config *c, const struct outcome *o)
{
	static const char *const verify[] = { "null", "\"stamp\"", "\"pread\"" };
	const struct window *window = &o->window;
	const struct setup *setup = &o->setup;
	uint64_t reads = window->end.ios.reads - window->start.ios.reads;
	double seconds = (window->end.clock_ns - window->start.clock_ns) / 1e9;
	struct printer printer = { .comma = "" };

	printf("{\"version\": 1, \"engine\": \"%s\", \"fast_path\": %s, \"registered_buffers\": %s,\n",
	       setup->engine, boolean(setup->fast_path), boolean(setup->registered));
	printf(" \"ring\": ");
	print_string(setup->ring);
	printf(", \"rw\": \"%s\",\n", c->sequential ? "read" : "randread");
	printf(" \"depth\": %" PRIu64 ", ", c->depth);
	if (setup->merge)
		printf("\"merge\": %u, \"batch\": null", setup->merge);
	else
		printf("\"merge\": null, \"batch\": %" PRIu64, c->batch);
	printf(", \"bs\": %" PRIu64 ", \"threads\": %" PRIu64 ", \"size\": %" PRIu64
	       ", \"seed\": %" PRIu64 ",\n", c->bs, c->threads, c->size, c->seed);
	printf(" \"verify\": %s, \"verified\": %" PRIu64 ", \"reads\": %" PRIu64
	       ", \"seconds\": %.9f, \"iops\": %.1f,\n", verify[c->verify],
	       o->verified, reads, seconds, seconds > 0 ? reads / seconds : 0);
	printf(" \"window\": {");
	window_report(window, print_value, &printer);
	printf("%s}}\n", printer.group ? "}" : "");
}

int main(int argc, char **argv)
{
	static struct outcome outcome;
	struct config config;

	parse_options(&config, argc, argv);
	if (config.fill) {
		fill_target(&config);
		return 0;
	}
	if (config.probe) {
		probe_target(config.targets);
	} else {
		open_targets(&config);
		run(&config, &outcome);
		print_outcome(&config, &outcome);
	}
	if (fflush(stdout))
		die(STATUS_FAILED, "Send the output elsewhere.",
		    "cannot write the result: %s", strerror(errno));
	return 0;
}
