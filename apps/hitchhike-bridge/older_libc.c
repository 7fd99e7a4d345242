// SPDX-License-Identifier: MIT
/*
 * Keeps the library loadable on Debian 12, wherever it was built.
 *
 * The headers of glibc 2.38 and later rename the functions that parse numbers, so that they take
 * "0b1" too, and an older glibc lacks the new names. These hidden stand-ins serve the bridge and
 * its copy of libhitchhike, which parse only decimal numbers.
 */
#include <stdarg.h>
#include <stdio.h>

unsigned long older_strtoul(const char *text, char **end, int base) __asm__("strtoul");
unsigned long long older_strtoull(const char *text, char **end, int base) __asm__("strtoull");
int older_vfscanf(FILE *file, const char *format, va_list arguments) __asm__("__isoc99_vfscanf");

unsigned long __isoc23_strtoul(const char *text, char **end, int base)
{
	return older_strtoul(text, end, base);
}

unsigned long long __isoc23_strtoull(const char *text, char **end, int base)
{
	return older_strtoull(text, end, base);
}

int __isoc23_fscanf(FILE *file, const char *format, ...)
{
	va_list arguments;
	int found;

	va_start(arguments, format);
	found = older_vfscanf(file, format, arguments);
	va_end(arguments);
	return found;
}
