// SPDX-License-Identifier: MIT
/*
 * The calls that read. Direct reads of threads that are in one at the same time go as a party.
 *
 * The first of a party leads it. It yields the CPU for as long as that brings others, sends
 * the request, and wakes them all at once. Where CPUs are to spare a yield brings nobody,
 * and reads then go alone for a while.
 */
#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <sys/syscall.h>

#include "attachments.h"
#include "everything.h"
#include "joining.h"
#include "report.h"
#include "settings.h"
#include "sources.h"

/* In a smaller one, sleeping and waking cost more than the request saves. */
#define LEAST_PARTY 4
#define READS_ALONE_AFTER_A_SMALL_ONE 64
/* Longer reads do not take the fast path. */
#define LONGEST_READ (32 << 10)

struct guest {
	int fd;
	struct hitchhike_request request;
	int32_t result;
	atomic_bool served;
};

/* They are reused and never freed, since a guest looks at `round` after it is served. */
struct party {
	struct party *next_idle;
	/* Of aio, which has no descriptor for the program to close, and no thread of its own. */
	struct attachments files;
	struct guest *guests[HITCHHIKE_MAX_MERGE];
	unsigned int count;
	atomic_uint round;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct party *gathering, *idle;
static atomic_int readers, to_go_alone;
static atomic_bool hopeless;

static struct party *make_party(int fd)
{
	const struct hitchhike_options options = {
		.backend = "hitchhike-aio",
		.depth = HITCHHIKE_MAX_MERGE,
		.merge = HITCHHIKE_MAX_MERGE,
	};
	struct hitchhike_error error = { "out of memory" };
	struct party *party = calloc(1, sizeof(*party));

	if (party && !attachments_open(&party->files, fd, options, &error)) {
		if (hitchhike_fast_path(party->files.queue))
			return party;
		attachments_close(&party->files);
		error = (struct hitchhike_error){ "the file does not get the fast path" };
	}
	say_once(NO_JOINING, "direct reads run unbridged: %s", error.cause);
	hopeless = true;
	free(party);
	return NULL;
}

/* Returns NULL if it must go alone. It leads the party if it is the first guest. */
static struct party *join(struct guest *guest, bool *leads)
{
	struct party *party;

	pthread_mutex_lock(&lock);
	party = gathering;
	*leads = !party;
	if (!party && (party = idle))
		idle = party->next_idle;
	if (!party)
		party = make_party(guest->fd);
	if (party) {
		party->guests[party->count++] = guest;
		gathering = party->count < HITCHHIKE_MAX_MERGE ? party : NULL;
	}
	pthread_mutex_unlock(&lock);
	return party;
}

static void gather(struct party *party)
{
	for (unsigned int seen = 1;;) {
		bool grown;

		sched_yield();
		pthread_mutex_lock(&lock);
		grown = party->count > seen && gathering == party;
		seen = party->count;
		if (!grown && gathering == party)
			gathering = NULL;
		pthread_mutex_unlock(&lock);
		if (!grown)
			return;
	}
}

/* Those that it cannot stage keep their result of -EAGAIN. */
static void read_together(struct party *party)
{
	struct hitchhike_queue *queue = party->files.queue;
	struct hitchhike_request requests[HITCHHIKE_MAX_MERGE];
	struct hitchhike_completion done[HITCHHIKE_MAX_MERGE];
	int files[HITCHHIKE_MAX_MERGE], count = 0;

	for (unsigned int i = 0; i < party->count; i++) {
		requests[count] = party->guests[i]->request;
		requests[count].tag = i;
		files[count] = attach(&party->files, party->guests[i]->fd);
		count += files[count] >= 0;
	}
	hitchhike_read_files(queue, files, requests, count);
	COUNT_MANY(reads_joined, count);

	/* The buffers are the guests', so there is no giving up. */
	while (hitchhike_pending(queue)) {
		count = hitchhike_reap(queue, done, HITCHHIKE_MAX_MERGE, HITCHHIKE_MAX_MERGE);
		for (int i = 0; i < count; i++)
			party->guests[done[i].tag]->result = done[i].result;
	}
}

static void lead(struct party *party)
{
	gather(party);
	if (party->count < LEAST_PARTY)
		to_go_alone = READS_ALONE_AFTER_A_SMALL_ONE;
	else
		read_together(party);

	for (unsigned int i = 0; i < party->count; i++)
		party->guests[i]->served = true;
	party->round++;
	if (party->count > 1)
		REAL(syscall)(SYS_futex, &party->round, FUTEX_WAKE_PRIVATE, INT_MAX);

	pthread_mutex_lock(&lock);
	party->count = 0;
	party->next_idle = idle;
	idle = party;
	pthread_mutex_unlock(&lock);
}

static void await(struct party *party, struct guest *guest)
{
	for (unsigned int round; round = party->round, !guest->served;)
		REAL(syscall)(SYS_futex, &party->round, FUTEX_WAIT_PRIVATE, round, NULL);
}

/* Returns a negative number if the real call is to be made. That also finds the right errno. */
static OUT_OF_LINE ssize_t read_in_party(int fd, void *buffer, size_t size, off_t offset)
{
	struct guest guest = { fd, { offset, buffer, size }, -EAGAIN };
	struct party *party;
	bool leads;

	if (hopeless || in_handler || (to_go_alone > 0 && to_go_alone-- > 0))
		return -1;
	go_inside();
	party = join(&guest, &leads);
	if (party && leads)
		lead(party);
	else if (party)
		await(party, &guest);
	go_outside();
	return guest.result;
}

static inline bool is_direct_and_within(int fd)
{
	enum kind kind = kind_of(fd);
	bool within;

	if ((kind != WITHIN && kind != OPENED) || !(descriptors[fd].flags & O_DIRECT) || inside)
		return false;
	if (kind == WITHIN)
		return true;
	go_inside();
	within = is_within(fd);
	go_outside();
	return within;
}

static inline bool has_company(size_t size)
{
	return ++readers >= LEAST_PARTY && size && size <= LONGEST_READ;
}

EXPORTED ssize_t pread(int fd, void *buffer, size_t size, off_t offset)
{
	ssize_t result = -1;

	if (settings.all && offset >= 0 && ring_takes(fd))
		return ring_read(fd, buffer, size, offset);
	if (!is_direct_and_within(fd))
		return REAL(pread)(fd, buffer, size, offset);

	if (has_company(size) && offset >= 0)
		result = read_in_party(fd, buffer, size, offset);
	if (result < 0) {
		COUNT(reads_alone);
		result = REAL(pread)(fd, buffer, size, offset);
	}
	readers--;
	return result;
}
ALSO_NAMED(pread, pread64);

/* The position moves first, so that threads which share it get different bytes. */
static ssize_t read_on_in_party(int fd, void *buffer, size_t size)
{
	off_t end = lseek(fd, size, SEEK_CUR);
	ssize_t result = end < 0 ? -1 : read_in_party(fd, buffer, size, end - size);

	if (end >= 0 && result < 0) {
		result = REAL(pread)(fd, buffer, size, end - size);
		COUNT_MANY(reads_alone, result >= 0);
	}
	if (end >= 0 && result < (ssize_t)size)
		lseek(fd, (result < 0 ? 0 : result) - (off_t)size, SEEK_CUR);
	return result;
}

EXPORTED ssize_t read(int fd, void *buffer, size_t size)
{
	ssize_t result = -1;

	if (settings.all && ring_takes(fd))
		return ring_read(fd, buffer, size, -1);
	if (!is_direct_and_within(fd))
		return REAL(read)(fd, buffer, size);

	if (has_company(size) && !hopeless)
		result = read_on_in_party(fd, buffer, size);
	if (result < 0) {
		COUNT(reads_alone);
		result = REAL(read)(fd, buffer, size);
	}
	readers--;
	return result;
}

EXPORTED ssize_t recv(int fd, void *buffer, size_t size, int flags)
{
	if (settings.all && ring_takes(fd))
		return ring_receive(fd, buffer, size, flags);
	return REAL(recv)(fd, buffer, size, flags);
}

/* What _FORTIFY_SOURCE makes of these. */

__attribute__((noreturn)) void __chk_fail(void);

EXPORTED ssize_t __pread_chk(int fd, void *buffer, size_t size, off_t offset, size_t room)
{
	if (size > room)
		__chk_fail();
	return pread(fd, buffer, size, offset);
}
EXPORTED __typeof__(__pread_chk) __pread64_chk __attribute__((alias("__pread_chk")));

EXPORTED ssize_t __read_chk(int fd, void *buffer, size_t size, size_t room)
{
	if (size > room)
		__chk_fail();
	return read(fd, buffer, size);
}

/* Their queues are the parent's, and their guests do not exist here. */
void forget_parents_parties(void)
{
	pthread_mutex_init(&lock, NULL);
	gathering = idle = NULL;
	readers = 0;
}
