// SPDX-License-Identifier: MIT
/* A benchmark of a web server, with and without the bridge. docs/bridge.md is its manual. */
#include <string.h>

#include "cli.h"
#include "serve.h"

static const char usage[] = "Usage: serve COMMAND [OPTION]... DIR\n"
			    "Have a web server send files that are not cached, over loopback.\n";

static const struct cli_command commands[] = {
	{ "load", "DIR", "make a new folder of files" },
	{ "run", "DIR", "start a server on it, and ask for them in a random order" },
	{ 0 },
};

static const char *const servers[] = { "nginx", "lighttpd", NULL };
static const char *const settings[] = { "nopush", "sendfile", "directio", "threads", NULL };

static void add_bridge_option(void *options, const char *text)
{
	struct options *o = options;

	if (o->bridge_option_count == sizeof(o->bridge_options) / sizeof(*o->bridge_options))
		cli_refuse("too many of --bridge-option");
	o->bridge_options[o->bridge_option_count++] = text;
}

int main(int argc, char **argv)
{
	struct options o = {
		.files = 10000, .file_size = 4096,
		.workers = 1, .operations = 10000, .connections = 64, .seed = 1,
	};
	const struct cli_option options[] = {
		CLI_FOR("load"),
		CLI_COUNT("files", &o.files, 1, MOST_FILES, "how many"),
		CLI_SIZE("file-size", &o.file_size, 1, MOST_FILE_SIZE,
			 "their mean: each is within a half of it"),
		CLI_FLAG("overwrite", &o.overwrite, "replace the files of an earlier load"),
		CLI_FOR("run"),
		CLI_CHOICE("server", "NAME", &o.server, servers, "nginx or lighttpd"),
		CLI_CHOICE("setting", "NAME", &o.setting, settings,
			   "how nginx reads: nopush, sendfile, directio or threads"),
		CLI_FLAG("keep-open", &o.keep_open, "nginx keeps every file open, by open_file_cache"),
		CLI_COUNT("workers", &o.workers, 1, 1024, "the server's processes"),
		CLI_COUNT("operations", &o.operations, 1, UINT64_C(1) << 40, "requests to make"),
		CLI_COUNT("connections", &o.connections, 1, 16384, "each has one request at a time"),
		CLI_FLAG("bursts", &o.bursts, "they all ask together, a millisecond after the last answer"),
		CLI_FLAG("reconnect", &o.reconnect, "a new connection for each request"),
		CLI_COUNT("urgent", &o.urgent, 0, 1024,
			  "more connections, to a second port, that ask in bursts"),
		CLI_FLAG("unchecked", &o.unchecked, "look at the length of an answer, and drop its bytes"),
		CLI_COUNT("seed", &o.seed, 0, UINT64_MAX, "picks the order"),
		CLI_TEXT("bridge", "PROGRAM", &o.bridge, "the hitchhike-bridge to run the server under"),
		CLI_CALL("bridge-option", "OPTION", add_bridge_option, "one for it, as --p99=300us"),
		CLI_FLAG("classes", &o.classes, "tell it that the second port is urgent"),
		{ 0 },
	};
	const struct cli_program program = { "serve", usage, commands, options, &o };
	struct cli_call call = cli_parse(&program, argc, argv);

	o.folder = call.operands[0];
	if (!o.bridge && (o.bridge_option_count || o.classes))
		cli_refuse("--bridge-option and --classes need --bridge");
	if (!strcmp(call.command, "load"))
		load_command(&o);
	else
		run_command(&o);
}
