/* SPDX-License-Identifier: MIT */
/* A command line and its --help, from tables of commands and options. */
#pragma once

#include <stdbool.h>

#include "quantity.h"
#include "util.h"

/* Write rows with the macros below. What an option's variable holds at first is its default. */
struct cli_option {
	const char *commands;
	const char *name, *placeholder, *help;
	bool *flag;
	const char **text;
	uint64_t *number;
	enum quantity kind;
	uint64_t least, most;
	unsigned int *choice;
	const char *const *choices;
	void (*call)(void *context, const char *text);
};

/* The rows that follow are options of these commands, as in "load stress". */
#define CLI_FOR(names) { .commands = names }
#define CLI_FLAG(option, to, about) { .name = option, .help = about, .flag = to }
#define CLI_TEXT(option, word, to, about) \
	{ .name = option, .placeholder = word, .help = about, .text = to }
/* Stores a place in `words`, which end with NULL. */
#define CLI_CHOICE(option, word, to, words, about) \
	{ .name = option, .placeholder = word, .help = about, .choice = to, .choices = words }
/* Hands each value to a function, with the program's context. */
#define CLI_CALL(option, word, function, about) \
	{ .name = option, .placeholder = word, .help = about, .call = function }
#define CLI_QUANTITY(quantity, word, option, to, low, high, about)           \
	{ .name = option, .placeholder = word, .help = about, .number = to, \
	  .kind = quantity, .least = low, .most = high }
#define CLI_COUNT(...) CLI_QUANTITY(QUANTITY_COUNT, "N", __VA_ARGS__)
#define CLI_SIZE(...) CLI_QUANTITY(QUANTITY_SIZE, "SIZE", __VA_ARGS__)
#define CLI_DURATION(option, to, low, about) \
	CLI_QUANTITY(QUANTITY_DURATION, "TIME", option, to, low, 100000 * 3600 * NS_PER_SECOND, about)

/* For a help that takes several lines. */
#define CLI_NEW_LINE "\n                         "

struct cli_command {
	const char *name, *operands, *help; /* it takes as many operands as it names */
};

/* Each table ends with a row of zeros. */
struct cli_program {
	const char *name;
	const char *usage;		    /* the top of the help */
	const struct cli_command *commands; /* if NULL, any operands pass */
	const struct cli_option *options;
	void *context;
};

struct cli_call {
	const char *command;
	char **operands;
	unsigned int operand_count;
};

/* Sets the options' variables. Exits after --help, and dies of bad input. */
struct cli_call cli_parse(const struct cli_program *program, int argc, char **argv);

/* Die of bad input, with the help as the remedy. */
__attribute__((noreturn, format(printf, 1, 2))) void cli_refuse(const char *format, ...);
