// SPDX-License-Identifier: MIT
/* Runs a program with the bridge preloaded. docs/bridge.md is its manual. */
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "cli.h"
#include "die.h"
#include "inspect.h"
#include "journal.h"
#include "pace.h"
#include "settings.h"

#define LIBRARY "libhitchhike-bridge.so"

static const char usage[] =
	"Usage: hitchhike-bridge --files DIR [OPTION]... -- PROGRAM [ARGUMENT]...\n"
	"Run an unchanged server, and batch its reads of the files in DIR across its connections.\n"
	"A sendfile() then succeeds before its bytes are read. If that read fails, the\n"
	"connection is reset.\n";

static void set_variable(const char *name, const char *value)
{
	if (value ? setenv(name, value, true) : unsetenv(name))
		die(STATUS_FAILED, "Free some memory.", "cannot set %s: %m", name);
}

static char *find_folder(const char *given)
{
	char *folder = realpath(given, NULL);
	struct stat status;

	if (!folder || stat(folder, &status))
		die(STATUS_REFUSED, "Check the path.", "--files %s: %m", given);
	if (!S_ISDIR(status.st_mode))
		die(STATUS_REFUSED, "Name the folder that it is in.", "--files %s is not a folder", given);
	return folder;
}

static char *find_library(void)
{
	char *self = realpath("/proc/self/exe", NULL), *beside, *library = NULL;

	/* The launcher is in bin/, or lies in the prefix itself where a run has copied it. */
	for (int up = 0; self && !library && up < 2; up++)
		if (asprintf(&beside, "%s/lib/" LIBRARY, self = dirname(self)) >= 0)
			library = realpath(beside, NULL);
	if (!library)
		die(STATUS_REFUSED, "Install both with 'hitchhike tools --prefix DIR'.",
		    "cannot find lib/" LIBRARY " beside this program");
	if (strpbrk(library, " :"))
		die(STATUS_REFUSED, "Install it under another prefix.",
		    "LD_PRELOAD cannot name %s, which has a space or a colon", library);
	return library;
}

static bool is_counts(FILE *file)
{
	char name[32];
	int found = fscanf(file, "%31s", name);

	return found == EOF || !strcmp(name, "sendfiles_queued");
}

static char *start_stats(const char *path)
{
	int fd = open(path, O_RDWR | O_CREAT | O_NONBLOCK | O_CLOEXEC, 0666);
	struct stat status;

	if (fd < 0 || fstat(fd, &status))
		die(STATUS_REFUSED, "Check the path.", "--stats %s: %m", path);
	if (!S_ISREG(status.st_mode) || !is_counts(fdopen(fd, "r")))
		die(STATUS_REFUSED, "Name a new file.", "--stats %s holds something else", path);
	if (ftruncate(fd, 0))
		die(STATUS_REFUSED, "Check the path.", "--stats %s: %m", path);
	return realpath(path, NULL);
}

static const char *why_not_bridged(const char *folder, const char *program)
{
	struct statfs system;

	if (!statfs(folder, &system) && (system.f_type == TMPFS_MAGIC || system.f_type == RAMFS_MAGIC))
		return "--files is in memory, and on no drive";
	return why_out_of_reach(program);
}

static void preload(const char *folder, const char *stats, const struct settings *s)
{
	const char *others = getenv("LD_PRELOAD");
	char *libraries, *numbers;

	/* Last, so that a sanitizer's runtime stays first. */
	if (asprintf(&libraries, "%s%s%s", others ? others : "", others ? ":" : "", find_library()) < 0 ||
	    asprintf(&numbers, "%" PRIu64 " %" PRIu64 " %" PRIu64 " %d %d ", s->p99_ns, s->batch,
		     s->urgent_port, s->zero_copy, s->all) < 0)
		die(STATUS_FAILED, "Free some.", "out of memory");
	set_variable("LD_PRELOAD", libraries);
	set_variable(FILES_VARIABLE, folder);
	set_variable(NUMBERS_VARIABLE, numbers);
	set_variable(STATS_VARIABLE, stats);
}

static int end_of_options(int argc, char **argv)
{
	int end = 1;

	while (end < argc && strcmp(argv[end], "--"))
		end++;
	return end;
}

int main(int argc, char **argv)
{
	static struct settings s;
	const char *files = NULL, *stats = NULL, *why;
	const struct cli_option options[] = {
		CLI_TEXT("files", "DIR", &files, "data too large to cache: it is always read from the drive"),
		CLI_QUANTITY(QUANTITY_LATENCY, "TIME", "p99", &s.p99_ns, 1000, 60 * NS_PER_SECOND,
			     "keep batches so small that 99% of sendfile() calls" CLI_NEW_LINE
			     "are sent within this time"),
		CLI_COUNT("batch", &s.batch, 1, PACE_MOST, "or fix their size"),
		CLI_QUANTITY(QUANTITY_COUNT, "PORT", "urgent", &s.urgent_port, 1, 65535,
			     "serve connections to this port first"),
		CLI_FLAG("zero-copy", &s.zero_copy, "do not copy sends of 16 KiB and more"),
		CLI_FLAG("all", &s.all, "for measuring: every read, send and receive through a ring"),
		CLI_TEXT("stats", "FILE", &stats, "keep counts of what was bridged there"),
		{ 0 },
	};
	const struct cli_program program = { "hitchhike-bridge", usage, NULL, options };
	int end = end_of_options(argc, argv);
	char **command = argv + end + 1;

	if (cli_parse(&program, end, argv).operand_count || end + 1 >= argc)
		cli_refuse("name the program after --");
	if (!files)
		cli_refuse("--files is missing");
	files = find_folder(files);
	if (stats)
		stats = start_stats(stats);

	why = why_not_bridged(files, *command);
	if (!why)
		preload(files, stats, &s);
	else if (!starts_on_a_connection())
		fprintf(stderr, "hitchhike-bridge: running %s unbridged: %s\n", *command, why);
	execvp(*command, command);
	die(STATUS_REFUSED, "Check its name and its permissions.", "cannot run %s: %m", *command);
}
