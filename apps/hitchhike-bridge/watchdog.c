// SPDX-License-Identifier: MIT
/*
 * A lane moves only when its thread comes by, and that may block in a call that we do not
 * see. This thread then sends by hand. It ends when there is nothing to watch, so that it
 * never keeps a process alive.
 */
#include <signal.h>

#include "lane.h"
#include "report.h"
#include "util.h"

#define TICK_NS (10 * NS_PER_MS)
#define IDLE_TICKS 5
#define TICKS_A_SECOND (NS_PER_SECOND / TICK_NS)

static atomic_bool running;

static void rescue(struct lane *lane)
{
	struct stream *stream, *next;

	for (stream = TAILQ_FIRST(&lane->streams); stream; stream = next) {
		struct pollfd room = { .fd = stream->socket, .events = POLLOUT };

		next = TAILQ_NEXT(stream, among_all);
		/* A thread that sleeps in our epoll_wait() wakes up for what it has submitted. */
		if ((!lane->asleep || stream->staged) && REAL(poll)(&room, 1, 0))
			send_by_hand(stream);
	}
}

/* Returns whether any lane has been in use. */
static bool look_at_lanes(void)
{
	bool used = false;

	for (struct lane *lane = lanes; lane; lane = lane->next) {
		pthread_mutex_lock(&lane->lock);
		used |= lane->parcels || lane->attended;
		if (lane->overdue && !lane->attended)
			rescue(lane);
		lane->overdue = lane->parcels;
		lane->attended = false;
		pthread_mutex_unlock(&lane->lock);
	}
	return used;
}

static void watch_until_idle(void)
{
	const struct timespec tick = { .tv_nsec = TICK_NS };

	for (unsigned int ticks = 1, idle = 0; idle < IDLE_TICKS; ticks++) {
		nanosleep(&tick, NULL);
		idle = look_at_lanes() ? 0 : idle + 1;
		if (!(ticks % TICKS_A_SECOND) || idle == IDLE_TICKS)
			save_counts();
	}
}

static void *watch(void *unused)
{
	go_inside();
	/* A handler may wait for a lane that we hold, while its thread has malloc()'s lock. */
	in_handler = true;
	pthread_setname_np(pthread_self(), "hitchhike-watch");
	do {
		watch_until_idle();
		running = false;
		/* A thread may have found it running just before. */
	} while (look_at_lanes() && !atomic_exchange(&running, true));
	return unused;
}

bool have_watchdog(void)
{
	pthread_attr_t attributes;
	pthread_t thread;
	sigset_t all;
	int ret;

	if (running || atomic_exchange(&running, true))
		return true;
	sigfillset(&all);
	pthread_attr_init(&attributes);
	pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
	ret = pthread_attr_setsigmask_np(&attributes, &all);
	if (!ret)
		ret = pthread_create(&thread, &attributes, watch, NULL);
	pthread_attr_destroy(&attributes);
	if (ret) {
		errno = ret;
		say_once(NO_THREAD, "running unbridged: cannot start a thread: %m");
		running = false;
	}
	return !ret;
}

void forget_parents_watchdog(void)
{
	running = false;
}
