// SPDX-License-Identifier: MIT
/*
 * caller WORD...: opens or closes the window for those two words, has eight threads open
 * it for "together", and prints any other.
 */
#include <hitchhike.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

static void *open_window(void *unused)
{
	hitchhike_window_open();
	return unused;
}

static void open_together(void)
{
	pthread_t threads[8];

	for (int i = 0; i < 8; i++)
		pthread_create(&threads[i], NULL, open_window, NULL);
	for (int i = 0; i < 8; i++)
		pthread_join(threads[i], NULL);
}

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++) {
		if (!strcmp(argv[i], "open"))
			hitchhike_window_open();
		else if (!strcmp(argv[i], "together"))
			open_together();
		else if (!strcmp(argv[i], "close"))
			hitchhike_window_close();
		else
			puts(argv[i]);
	}
	return 0;
}
