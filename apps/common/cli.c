// SPDX-License-Identifier: MIT
#include <getopt.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli.h"
#include "die.h"

/* What getopt_long() returns. An option's code is FIRST_ROW plus its row. */
enum { OPERAND = 1, FIRST_ROW = 256 };

void cli_refuse(const char *format, ...)
{
	char cause[512], remedy[64];
	va_list args;

	va_start(args, format);
	vsnprintf(cause, sizeof(cause), format, args);
	va_end(args);
	snprintf(remedy, sizeof(remedy), "See '%s --help'.", program_name);
	die(STATUS_REFUSED, remedy, "%s", cause);
}

static bool is_row(const struct cli_option *row)
{
	return row->name || row->commands;
}

static void print_option(const struct cli_option *option)
{
	char left[64], buffer[32];

	snprintf(left, sizeof(left), "--%s %s", option->name, option->flag ? "" : option->placeholder);
	printf("  %-22s %s", left, option->help);
	for (unsigned int i = 0; option->choices && option->choices[i]; i++)
		printf("%s %s", i ? "," : ":", option->choices[i]);
	if (option->choice)
		printf(" (%s)", option->choices[*option->choice]);
	else if (option->text && *option->text)
		printf(" (%s)", *option->text);
	else if (option->number && *option->number >= option->least)
		printf(" (%s)", format_quantity(option->kind, *option->number, buffer));
	putchar('\n');
}

static _Noreturn void print_help(const struct cli_program *program)
{
	printf("%s\n", program->usage);
	for (const struct cli_command *command = program->commands; command && command->name; command++)
		printf("  %-8s %-22s %s\n", command->name, command->operands, command->help);
	for (const struct cli_option *row = program->options; is_row(row); row++) {
		if (row->commands)
			printf("\nFor %s:\n", row->commands);
		else
			print_option(row);
	}
	puts("\nA SIZE takes k, M, G or T, in powers of 1024. A TIME takes ms, s, m or h.\n"
	     "Exit status: 0 success, 1 an I/O error or wrong data, 2 bad input or a refusal.");
	exit(0);
}

/* getopt_long()'s table, in which a name stands once however many rows have it. */
static struct option *list_options(const struct cli_option *rows)
{
	size_t row_count = 0, count = 0;
	struct option *list;

	while (is_row(&rows[row_count]))
		row_count++;
	list = calloc(row_count + 2, sizeof(*list));
	if (!list)
		die(STATUS_FAILED, NULL, "out of memory");
	for (size_t row = 0; row < row_count; row++) {
		const char *name = rows[row].name;
		bool wanted = name;

		for (size_t i = 0; wanted && i < count; i++)
			wanted = strcmp(list[i].name, name);
		if (wanted)
			list[count++] = (struct option){ name, !rows[row].flag, NULL, FIRST_ROW + row };
	}
	list[count] = (struct option){ "help", no_argument, NULL, 'h' };
	return list;
}

/* Take the command off the front of the operands. */
static void take_command(const struct cli_command *command, struct cli_call *call)
{
	unsigned int wanted = 0;

	if (!call->operand_count--)
		cli_refuse("no command was given");
	call->command = *call->operands++;
	while (command->name && strcmp(command->name, call->command))
		command++;
	if (!command->name)
		cli_refuse("unknown command '%s'", call->command);
	for (const char *letter = command->operands; *letter; letter++)
		wanted += letter == command->operands || *letter == ' ';
	if (call->operand_count != wanted)
		cli_refuse("%s must be followed by %s", command->name,
			   wanted ? command->operands : "options alone");
}

static bool has_word(const char *words, const char *word)
{
	size_t length = strlen(word);

	for (const char *at = words; (at = strstr(at, word)); at++)
		if ((at == words || at[-1] == ' ') && (!at[length] || at[length] == ' '))
			return true;
	return false;
}

static const struct cli_option *find_option(const struct cli_option *row, const char *command,
					    const char *name)
{
	for (bool applies = true; is_row(row); row++) {
		if (row->commands)
			applies = has_word(row->commands, command);
		else if (applies && !strcmp(row->name, name))
			return row;
	}
	cli_refuse("%s takes no --%s", command, name);
}

static unsigned int parse_choice(const struct cli_option *option, const char *text)
{
	char remedy[256] = "Choose one of";

	for (unsigned int i = 0; option->choices[i]; i++) {
		size_t used = strlen(remedy);

		if (!strcasecmp(text, option->choices[i]))
			return i;
		snprintf(remedy + used, sizeof(remedy) - used, "%s %s", i ? "," : ":", option->choices[i]);
	}
	die(STATUS_REFUSED, remedy, "--%s cannot be '%s'", option->name, text);
}

static void apply(const struct cli_option *option, const char *text, void *context)
{
	if (option->flag)
		*option->flag = true;
	else if (option->text)
		*option->text = text;
	else if (option->number)
		*option->number = parse_quantity(option->kind, option->name, text,
						 option->least, option->most);
	else if (option->choice)
		*option->choice = parse_choice(option, text);
	else
		option->call(context, text);
}

struct cli_call cli_parse(const struct cli_program *program, int argc, char **argv)
{
	/* The operands gather in the part of argv that has been read. */
	struct cli_call call = { .operands = argv };
	/* An option waits for the command, which may come after it and says what it means. */
	const char *names[argc], *texts[argc];
	struct option *list;
	int given = 0, code;

	program_name = program->name;
	list = list_options(program->options);
	while ((code = getopt_long(argc, argv, "-:h", list, NULL)) != -1) {
		if (code == OPERAND) {
			call.operands[call.operand_count++] = optarg;
		} else if (code >= FIRST_ROW) {
			names[given] = program->options[code - FIRST_ROW].name;
			texts[given++] = optarg;
		} else if (code == 'h') {
			print_help(program);
		} else if (code == ':') {
			cli_refuse("%s needs a value", argv[optind - 1]);
		} else if (optopt > 0 && optopt < FIRST_ROW && optopt != 'h') {
			cli_refuse("unknown option '-%c'", optopt);
		} else {
			cli_refuse("unknown option '%s'", argv[optind - 1]);
		}
	}
	free(list);
	while (optind < argc) /* after "--" */
		call.operands[call.operand_count++] = argv[optind++];
	if (program->commands)
		take_command(program->commands, &call);
	for (int i = 0; i < given; i++)
		apply(find_option(program->options, call.command, names[i]), texts[i], program->context);
	return call;
}
