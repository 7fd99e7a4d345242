// SPDX-License-Identifier: MIT
/* The edges of a trial's window. hitchhike/runner/scripts/watch.sh is the other end. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "hitchhike.h"

static int open_fifo(const char *folder, const char *name, int mode)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/%s", folder, name);
	return open(path, mode | O_NONBLOCK | O_CLOEXEC);
}

/* Send a line, and wait until the trial has replied, or has gone: that is an error on events. */
static bool exchange(int events, int replies, const char *line)
{
	struct pollfd either[] = { { .fd = events }, { .fd = replies, .events = POLLIN } };
	bool done;
	char reply;

	/* One caller at a time, or it could take another's reply for its own. */
	while (flock(replies, LOCK_EX) && errno == EINTR)
		;
	done = write(events, line, strlen(line)) > 0;
	while (done && poll(either, 2, -1) < 0 && errno == EINTR)
		;
	done = done && read(replies, &reply, 1) == 1;
	flock(replies, LOCK_UN); /* A forked child may have the descriptor too. */
	return done;
}

static void tell(const char *line)
{
	const char *folder = secure_getenv("HITCHHIKE_WINDOW");
	int saved = errno, events, replies;

	if (!folder)
		return;
	/* So that what was printed before the edge is seen to lie before it. */
	fflush(stdout);
	replies = open_fifo(folder, "replies", O_RDWR); /* Or an earlier reply would show as its end. */
	events = open_fifo(folder, "events", O_WRONLY);
	if (replies < 0 || events < 0 || !exchange(events, replies, line))
		fprintf(stderr, "libhitchhike: the trial's window is out of reach\n");
	if (replies >= 0)
		close(replies);
	if (events >= 0)
		close(events);
	errno = saved;
}

void hitchhike_window_open(void)
{
	tell("open reply\n");
}

void hitchhike_window_close(void)
{
	tell("close reply\n");
}
