// SPDX-License-Identifier: MIT
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "die.h"
#include "new_file.h"

const char *program_name;

void die(enum status status, const char *remedy, const char *format, ...)
{
	int code = errno;
	va_list args;

	/* Never unlocked: of several failing threads, one speaks. */
	flockfile(stderr);
	fprintf(stderr, "%s: ", program_name);
	errno = code; /* for %m */
	va_start(args, format);
	vfprintf(stderr, format, args);
	va_end(args);
	fputc('\n', stderr);
	if (remedy)
		fprintf(stderr, "  %s\n", remedy);
	new_file_abandon_all();
	_exit(status);
}
