// SPDX-License-Identifier: MIT
/* caller WORD...: opens or closes the window for those two words, and prints any other. */
#include <hitchhike.h>
#include <stdio.h>
#include <string.h>

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++) {
		if (!strcmp(argv[i], "open"))
			hitchhike_window_open();
		else if (!strcmp(argv[i], "close"))
			hitchhike_window_close();
		else
			puts(argv[i]);
	}
	return 0;
}
