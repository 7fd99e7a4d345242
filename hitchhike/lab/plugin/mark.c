// SPDX-License-Identifier: MIT
/* mark open|close: in the guest, shows the plugin the window of a program that is not ours. */
#include <string.h>

#include "marks.h"

#define MARK(number) __asm__ volatile("nopl %c0(%%rax)" : : "i"(number))

int main(int argc, char **argv)
{
	if (argc == 2 && !strcmp(argv[1], "open"))
		MARK(MARK_OUTER_OPEN);
	else if (argc == 2 && !strcmp(argv[1], "close"))
		MARK(MARK_OUTER_CLOSE);
	else
		return 2;
	return 0;
}
