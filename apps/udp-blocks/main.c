// SPDX-License-Identifier: MIT
/* A block server over UDP, and its client. docs/transfers.md is its manual. */
#include <arpa/inet.h>
#include <string.h>

#include "blocks.h"
#include "cli.h"

static const char usage[] = "Usage: udp-blocks COMMAND [OPTION]... [TARGET]\n"
			    "Serve blocks of 1 KiB over UDP, to anyone who can reach the address.\n";

static const struct cli_command commands[] = {
	{ "serve", "TARGET", "answer with the blocks of a drive or file, until a signal ends it" },
	{ "ask", "", "ask for random blocks of a target that 'reads --fill' has stamped" },
	{ 0 },
};

static const char *const transports[] = { "sockets", "xdp", NULL };

int main(int argc, char **argv)
{
	struct options o = {
		.engine = "auto", .size = 64 << 20, .operations = 100000, .in_flight = BATCH, .seed = 1,
	};
	const char *address = "127.0.0.1";
	uint64_t port = 4849;
	const struct cli_option options[] = {
		CLI_FOR("serve ask"),
		CLI_TEXT("address", "IPV4", &address, "the server's"),
		CLI_COUNT("port", &port, 1, 65535, "likewise"),
		CLI_FOR("serve"),
		CLI_CHOICE("transport", "NAME", &o.transport, transports, "sockets or xdp"),
		CLI_TEXT("interface", "NAME", &o.interface, "for xdp: where the requests arrive"),
		CLI_COUNT("queue", &o.queue, 0, 4095, "for xdp: which of its receive queues"),
		CLI_TEXT("engine", "NAME", &o.engine, "a backend of libhitchhike"),
		CLI_FOR("ask"),
		CLI_SIZE("size", &o.size, BLOCK_SIZE, UINT64_C(1) << 60, "how much of the target"),
		CLI_COUNT("operations", &o.operations, 1, UINT64_C(1) << 40, "requests to make"),
		CLI_COUNT("in-flight", &o.in_flight, 1, BATCH, "requests that go together"),
		CLI_FLAG("unchecked", &o.unchecked, "do not look at the blocks' bytes"),
		CLI_COUNT("seed", &o.seed, 0, UINT64_MAX, "picks the blocks"),
		{ 0 },
	};
	const struct cli_program program = { "udp-blocks", usage, commands, options };
	struct cli_call call = cli_parse(&program, argc, argv);

	o.address = (struct sockaddr_in){ AF_INET, htons(port) };
	if (!inet_pton(AF_INET, address, &o.address.sin_addr))
		cli_refuse("--address '%s' is no IPv4 address", address);
	if (!strcmp(call.command, "ask")) {
		ask_command(&o);
		return 0;
	}
	if ((o.transport == XDP) != !!o.interface)
		cli_refuse("--transport xdp and --interface go together");
	if (!strcmp(o.engine, "nil"))
		die(STATUS_REFUSED, "Choose another engine.", "nil moves no data, so it has none to serve");
	o.target = call.operands[0];
	serve_command(&o);
}
