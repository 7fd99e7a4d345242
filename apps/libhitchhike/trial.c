// SPDX-License-Identifier: MIT
/* The edges of a trial's window. hitchhike/runner/scripts/watch.sh is the other end. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "hitchhike.h"

static int open_fifo(const char *folder, const char *name, int mode)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/%s", folder, name);
	return open(path, mode | O_NONBLOCK | O_CLOEXEC);
}

/* Until it has replied, or has gone: that shows as an error on events. */
static void await_reply(int events, int replies)
{
	struct pollfd either[] = { { .fd = events }, { .fd = replies, .events = POLLIN } };

	while (poll(either, 2, -1) < 0 && errno == EINTR)
		;
}

static void tell(const char *line)
{
	const char *folder = secure_getenv("HITCHHIKE_WINDOW");
	int saved = errno, events, replies;

	if (!folder)
		return;
	/* So that what was printed before the edge is seen to lie before it. */
	fflush(stdout);
	replies = open_fifo(folder, "replies", O_RDONLY);
	events = open_fifo(folder, "events", O_WRONLY);
	if (replies >= 0 && events >= 0 && write(events, line, strlen(line)) > 0)
		await_reply(events, replies);
	else
		fprintf(stderr, "libhitchhike: the trial's window is out of reach: %s\n",
			strerror(errno));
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
