// SPDX-License-Identifier: MIT
/* The calls that wait for events. A lane moves while its thread is in epoll_wait(). */
#include <signal.h>

#include "lane.h"
#include "settings.h"
#include "sources.h"
#include "util.h"

/* An urgent request waits for the program to deal with so many other events, at most. */
#define EVENTS_BESIDE_URGENT 4
/* Sockets are rarely full. Any more than fit are left to the next round. */
#define MOST_WATCHED 64
#define FOREVER UINT64_MAX

__thread bool thread_uses_epoll;

void repeat_edge(int socket)
{
	const struct descriptor *d = &descriptors[socket];
	struct epoll_event event = { .events = d->events, .data.u64 = d->data };

	/* The kernel looks at the socket anew. A one-shot program has it do so itself. */
	if (d->epoll >= 0 && (event.events & (EPOLLET | EPOLLOUT | EPOLLONESHOT)) == (EPOLLET | EPOLLOUT))
		REAL(epoll_ctl)(d->epoll, EPOLL_CTL_MOD, socket, &event);
}

static int shadow_of(int epoll)
{
	return in_table(epoll) ? descriptors[epoll].shadow : 0;
}

void leave_epoll(int socket)
{
	int epoll = atomic_exchange(&descriptors[socket].epoll, -1);

	if (epoll >= 0)
		REAL(epoll_ctl)(epoll, EPOLL_CTL_DEL, socket, NULL);
	if (descriptors[socket].urgent && shadow_of(epoll) > 0)
		REAL(epoll_ctl)(shadow_of(epoll), EPOLL_CTL_DEL, socket, NULL);
}

/*
 * An urgent socket is in both instances. The kernel looks at a socket again as it reports
 * it, so what the program has dealt with does not come a second time.
 */
static void mirror(int epoll, int operation, int socket, struct epoll_event *event)
{
	int none = 0, shadow;

	if (!in_table(epoll))
		return;
	if (!shadow_of(epoll) && (shadow = epoll_create1(EPOLL_CLOEXEC)) > 0) {
		if (atomic_compare_exchange_strong(&descriptors[epoll].shadow, &none, shadow))
			reserve(shadow, &descriptors[epoll].shadow);
		else
			REAL(close)(shadow);
		set_kind(epoll, UNTOUCHED);
	}
	/* Each instance would report it once. */
	if (operation != EPOLL_CTL_DEL && event->events & EPOLLONESHOT)
		operation = EPOLL_CTL_DEL;
	if (shadow_of(epoll) > 0)
		REAL(epoll_ctl)(shadow_of(epoll), operation, socket, event);
}

struct interest {
	int epoll;
	struct epoll_event event;
};

static struct interest exchange_interest(struct descriptor *d, struct interest new)
{
	struct interest old = { d->epoll, { .events = d->events, .data.u64 = d->data } };

	d->events = new.event.events;
	d->data = new.event.data.u64;
	d->epoll = new.epoll;
	return old;
}

EXPORTED int epoll_ctl(int epoll, int operation, int fd, struct epoll_event *event)
{
	struct interest interest = { -1 };
	struct descriptor *d;
	struct stream *stream;
	int failure;

	if (!is_accepted(fd) || inside || (!event && operation != EPOLL_CTL_DEL))
		return REAL(epoll_ctl)(epoll, operation, fd, event);
	d = &descriptors[fd];
	if (operation != EPOLL_CTL_DEL)
		interest = (struct interest){ epoll, *event };
	/* We can repeat an edge in one instance, and not for an exclusive entry. */
	if ((d->epoll >= 0 && d->epoll != epoll) || interest.event.events & EPOLLEXCLUSIVE)
		share(fd);

	/* In this order, so that a repeated edge never undoes the change. */
	go_inside();
	interest = exchange_interest(d, interest);
	stream = lock_stream(fd);
	failure = REAL(epoll_ctl)(epoll, operation, fd, event) ? errno : 0;
	if (failure)
		exchange_interest(d, interest);
	else if (d->urgent)
		mirror(epoll, operation, fd, event);
	if (stream)
		pthread_mutex_unlock(&stream->lane->lock);
	go_outside();
	return failure ? fail_with(failure) : 0;
}

struct wait {
	int epoll;
	struct epoll_event *events;
	int room;
	uint64_t deadline_ns;
	const sigset_t *mask;
};

static struct epoll_event *find_event(struct epoll_event *events, int count, uint64_t data)
{
	while (count--)
		if (events[count].data.u64 == data)
			return &events[count];
	return NULL;
}

static int take_urgent_first(const struct wait *w)
{
	int urgent = REAL(epoll_wait)(shadow_of(w->epoll), w->events, w->room, 0), count, others;

	count = urgent = urgent < 0 ? 0 : urgent;
	others = w->room - urgent < EVENTS_BESIDE_URGENT ? w->room - urgent : EVENTS_BESIDE_URGENT;
	if (urgent && !others)
		return urgent;
	others = REAL(epoll_wait)(w->epoll, w->events + urgent, others, 0);
	if (others < 0)
		return urgent ? urgent : -1;

	/* A program may free what an event points to, so none may come twice in one answer. */
	for (int i = urgent; i < urgent + others; i++) {
		struct epoll_event *same = find_event(w->events, urgent, w->events[i].data.u64);

		if (same)
			same->events |= w->events[i].events;
		else
			w->events[count++] = w->events[i];
	}
	return count;
}

static bool has_urgent(int epoll)
{
	return urgent_sockets && shadow_of(epoll) > 0;
}

static int take_events(const struct wait *w)
{
	return has_urgent(w->epoll) ? take_urgent_first(w) :
				      REAL(epoll_wait)(w->epoll, w->events, w->room, 0);
}

/* Returns a bit for each signal that came meanwhile, whose handler has then run. */
static uint64_t with_own_lane(void (*action)(struct lane *lane))
{
	struct lane *lane;
	uint64_t signals;

	if (!own_lane_is_busy())
		return 0;
	go_inside();
	lane = lock_own_lane(-1);
	if (lane) {
		action(lane);
		pthread_mutex_unlock(&lane->lock);
	}
	signals = signals_put_off;
	go_outside();
	return signals;
}

/* Returns how many there are, which may be more than MOST_WATCHED. */
static int watch_own_lane(struct pollfd *fds)
{
	struct lane *lane;
	int count = 0;

	go_inside();
	lane = lock_own_lane(-1);
	if (lane) {
		count = hitchhike_watch(lane->files.queue, fds, MOST_WATCHED);
		lane->asleep = count > 0;
		pthread_mutex_unlock(&lane->lock);
	}
	go_outside();
	return count < 0 ? 0 : count;
}

static uint64_t time_left(const struct wait *w)
{
	uint64_t now;

	if (!w->deadline_ns || w->deadline_ns == FOREVER)
		return w->deadline_ns;
	now = now_ns();
	return w->deadline_ns > now ? w->deadline_ns - now : 0;
}

/* Until there may be an event, or something for the lane. Fails if a signal's handler has run. */
static int doze(const struct wait *w, uint64_t left)
{
	struct pollfd fds[1 + MOST_WATCHED] = { { .fd = w->epoll, .events = POLLIN } };
	int count = own_lane_is_busy() ? watch_own_lane(fds + 1) : 0;
	struct timespec timeout;
	int ret;

	if (count > MOST_WATCHED) {
		count = MOST_WATCHED;
		left = left < 10 * NS_PER_MS ? left : 10 * NS_PER_MS;
	}
	timeout = (struct timespec){ left / NS_PER_SECOND, left % NS_PER_SECOND };
	ret = REAL(ppoll)(fds, 1 + count, left == FOREVER ? NULL : &timeout, w->mask);
	if (own_lane)
		own_lane->asleep = false;
	return ret;
}

static int milliseconds(uint64_t ns)
{
	if (ns == FOREVER)
		return -1;
	return ns / NS_PER_MS >= INT_MAX ? INT_MAX : (int)((ns + NS_PER_MS - 1) / NS_PER_MS);
}

static int wait_beside_lane(const struct wait *w)
{
	for (;;) {
		int count = take_events(w);
		uint64_t left;

		with_own_lane(attend);
		if (count)
			return count;
		left = time_left(w);
		if (!own_lane_is_busy() && !has_urgent(w->epoll))
			return REAL(epoll_pwait)(w->epoll, w->events, w->room, milliseconds(left), w->mask);
		if (!left)
			return 0;
		if (doze(w, left) < 0)
			return -1;
	}
}

/* A signal must end the wait, so it may arrive only while the thread sleeps. */
static OUT_OF_LINE int wait_for_events(struct wait w, uint64_t timeout_ns)
{
	sigset_t all, before;
	int count;

	if (!timeout_ns)
		return wait_beside_lane(&w);
	w.deadline_ns = timeout_ns == FOREVER ? FOREVER : now_ns() + timeout_ns;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	if (!w.mask)
		w.mask = &before;
	count = wait_beside_lane(&w);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return count;
}

static inline bool needs_us(int epoll)
{
	thread_uses_epoll = true;
	last_glance.fd = -1;
	sendfiles_this_round = 0;
	in_handler = false; /* It may have been left by a jump. */
	return own_lane_is_busy() || (has_urgent(epoll) && !inside);
}

static uint64_t nanoseconds(int timeout_ms)
{
	return timeout_ms < 0 ? FOREVER : timeout_ms * NS_PER_MS;
}

EXPORTED int epoll_wait(int epoll, struct epoll_event *events, int room, int timeout)
{
	if (!needs_us(epoll))
		return REAL(epoll_wait)(epoll, events, room, timeout);
	return wait_for_events((struct wait){ epoll, events, room }, nanoseconds(timeout));
}

EXPORTED int epoll_pwait(int epoll, struct epoll_event *events, int room, int timeout,
			 const sigset_t *mask)
{
	if (!needs_us(epoll))
		return REAL(epoll_pwait)(epoll, events, room, timeout, mask);
	return wait_for_events((struct wait){ epoll, events, room, .mask = mask }, nanoseconds(timeout));
}

EXPORTED int epoll_pwait2(int epoll, struct epoll_event *events, int room,
			  const struct timespec *timeout, const sigset_t *mask)
{
	bool endless = !timeout || timeout->tv_sec > INT_MAX;

	if (!needs_us(epoll) || (timeout && (timeout->tv_sec < 0 || timeout->tv_nsec < 0)))
		return REAL(epoll_pwait2)(epoll, events, room, timeout, mask);
	return wait_for_events((struct wait){ epoll, events, room, .mask = mask },
			       endless ? FOREVER : timeout->tv_sec * NS_PER_SECOND + timeout->tv_nsec);
}

/*
 * In any other wait the lane stands still, so it is emptied first. Returns whether a signal came
 * meanwhile that would have ended a wait with this mask.
 */
static bool drain_is_interrupted(const sigset_t *mask)
{
	for (uint64_t signals = with_own_lane(drain_lane); signals; signals &= signals - 1)
		if (!mask || !sigismember(mask, __builtin_ctzll(signals) + 1))
			return true;
	return false;
}

EXPORTED int poll(struct pollfd *fds, nfds_t count, int timeout)
{
	return drain_is_interrupted(NULL) ? fail_with(EINTR) : REAL(poll)(fds, count, timeout);
}

EXPORTED int ppoll(struct pollfd *fds, nfds_t count, const struct timespec *timeout,
		   const sigset_t *mask)
{
	if (drain_is_interrupted(mask))
		return fail_with(EINTR);
	return REAL(ppoll)(fds, count, timeout, mask);
}

EXPORTED int select(int count, fd_set *reads, fd_set *writes, fd_set *others, struct timeval *timeout)
{
	if (drain_is_interrupted(NULL))
		return fail_with(EINTR);
	return REAL(select)(count, reads, writes, others, timeout);
}

EXPORTED int pselect(int count, fd_set *reads, fd_set *writes, fd_set *others,
		     const struct timespec *timeout, const sigset_t *mask)
{
	if (drain_is_interrupted(mask))
		return fail_with(EINTR);
	return REAL(pselect)(count, reads, writes, others, timeout, mask);
}
