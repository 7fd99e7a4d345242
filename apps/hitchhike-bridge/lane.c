// SPDX-License-Identifier: MIT
/* Making and ending lanes, and moving their parcels through libhitchhike. */
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "lane.h"
#include "report.h"
#include "settings.h"
#include "sources.h"
#include "util.h"

#define POOL_SIZE (4 << 20)
#define COUNT_OF(array) (sizeof(array) / sizeof(*(array)))

_Atomic(struct lane *) lanes;
__thread struct lane *own_lane;

static __thread bool given_up;
static pthread_mutex_t lanes_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_key_t thread_end;

static uint64_t time_if_needed(void)
{
	return settings.p99_ns ? now_ns() : 0;
}

/* Submitting */

static uint32_t flags_of(const struct stream *stream)
{
	uint32_t flags = settings.zero_copy ? HITCHHIKE_ZERO_COPY : 0;

	if (descriptors[stream->socket].urgent)
		return flags | HITCHHIKE_URGENT;
	return settings.all ? flags | HITCHHIKE_LINK : flags;
}

static bool hand_over(struct lane *lane, struct parcel *parcel, uint64_t now)
{
	const struct hitchhike_transfer transfer = {
		.offset = parcel->offset,
		.length = parcel->length,
		.file = parcel->source ? attach(&lane->files, direct_descriptor(parcel->source)) : 0,
		.socket = parcel->stream->socket,
		.flags = flags_of(parcel->stream),
		.header = parcel->header,
		.header_length = parcel->header_length,
		.tag = (uintptr_t)parcel,
	};

	parcel->handed_ns = now;
	parcel->handed = lane->intact >= 0 && hitchhike_transfer(lane->files.queue, &transfer, 1) == 1;
	return parcel->handed;
}

static void hand_stream_over(struct stream *stream, uint64_t now)
{
	struct parcel *parcel;

	unstage(stream);
	STAILQ_FOREACH(parcel, &stream->parcels, next) {
		if (!parcel->handed && !hand_over(stream->lane, parcel, now)) {
			/* What the socket has no room for is staged again. */
			send_by_hand(stream);
			return;
		}
	}
}

static void hand_all_over(struct lane *lane)
{
	struct stream *stream, *last = TAILQ_LAST(&lane->staged, streams);
	uint64_t now = time_if_needed();

	COUNT_MANY(batches, lane->staged_reads > 0);
	lane->staged_reads = 0;
	for (bool more = last; more; hand_stream_over(stream, now)) {
		stream = TAILQ_FIRST(&lane->staged);
		more = stream != last;
	}
}

/* Reaping */

static void note_time(struct lane *lane, const struct parcel *parcel, uint64_t reaping_since,
		      uint64_t now)
{
	struct pace_sample sample = {
		.batching_ns = parcel->handed_ns - parcel->called_ns + now - reaping_since,
		.total_ns = now - parcel->called_ns,
	};
	enum pace_verdict verdict = pace_note(&lane->pace, sample);

	if (verdict == PACE_GOES_ON)
		return;
	COUNT(windows);
	COUNT_MANY(windows_missed, verdict == PACE_MISSED);
	latest_batch = lane->pace.batch;
}

static bool reap_some(struct lane *lane)
{
	struct hitchhike_completion done[64];
	int count;

	do {
		uint64_t before = time_if_needed(), now;

		count = hitchhike_reap(lane->files.queue, done, 0, COUNT_OF(done));
		now = count > 0 ? time_if_needed() : 0;
		for (int i = 0; i < count; i++) {
			struct parcel *parcel = (struct parcel *)(uintptr_t)done[i].tag;

			if (parcel->source && done[i].result > 0) {
				COUNT(transfers);
				COUNT_MANY(transfers_urgent, descriptors[parcel->stream->socket].urgent);
				if (now)
					note_time(lane, parcel, before, now);
			}
			parcel_done(parcel, done[i].result);
		}
	} while (count == COUNT_OF(done));
	return count >= 0;
}

static void reap(struct lane *lane)
{
	struct pollfd first;

	/* If the ring no longer works, the watchdog takes over. */
	while (lane->intact >= 0 && reap_some(lane)) {
		lane->attended = true;
		/* A linked send cannot be recalled, so none may outlast the lock. */
		if (!settings.all || hitchhike_watch(lane->files.queue, &first, 1) < 0 || !first.events)
			return;
		if (reap_some(lane) && hitchhike_pending(lane->files.queue))
			REAL(poll)(&first, 1, 1);
	}
}

void attend(struct lane *lane)
{
	hand_all_over(lane);
	reap(lane);
}

void attend_if_due(struct lane *lane)
{
	struct stream *last = TAILQ_LAST(&lane->staged, streams);

	if (lane != own_lane || in_handler)
		return;
	if (lane->staged_reads >= lane->pace.batch) {
		attend(lane);
		return;
	}
	if (last && descriptors[last->socket].urgent && last->last->source)
		hand_stream_over(last, time_if_needed());
	/* Sends that go together cost less, so only a wish for low latency sends them early. */
	if ((settings.p99_ns || urgent_sockets) && hitchhike_pending(lane->files.queue))
		reap(lane);
}

void drain_lane(struct lane *lane)
{
	struct pollfd fds[LANE_DESCRIPTORS];

	for (attend(lane); lane->parcels && lane->intact >= 0; attend(lane)) {
		int count = hitchhike_watch(lane->files.queue, fds, COUNT_OF(fds));

		if (count < 0 || count > LANE_DESCRIPTORS || !REAL(poll)(fds, count, 20))
			return;
	}
}

void finish_lane(struct lane *lane)
{
	if (lane == own_lane && lane->parcels && !in_handler)
		drain_lane(lane);
	while (!TAILQ_EMPTY(&lane->streams))
		finish_stream(TAILQ_FIRST(&lane->streams));
}

/* Opening and closing */

static int open_queue(struct lane *lane, int file, bool registered, struct hitchhike_error *error)
{
	/* Any other task work would interrupt the program's system calls. */
	struct hitchhike_options options = {
		.backend = "hitchhike-uring",
		.ring = registered ? "taskrun=defer,registered_files=0,registered_buffers=1" :
				     "taskrun=defer,registered_files=0,registered_buffers=0",
		.buffers = lane->pool,
		.buffers_size = POOL_SIZE,
		.depth = LANE_DEPTH,
		.merge = HITCHHIKE_MAX_MERGE,
	};

	if (!attachments_open(&lane->files, file, options, error))
		return 0;
	options.backend = "io_uring";
	return attachments_open(&lane->files, file, options, error);
}

static bool may_lock_a_pool(void)
{
	struct rlimit limit;

	return !getrlimit(RLIMIT_MEMLOCK, &limit) && limit.rlim_cur >= POOL_SIZE;
}

/* The queue makes its descriptors when it first needs them, and we must know them all. */
static bool reserve_descriptors(struct lane *lane)
{
	const struct hitchhike_transfer nothing = { .flags = HITCHHIKE_ZERO_COPY, .socket = -1 };
	struct pollfd fds[LANE_DESCRIPTORS];
	int count;

	if (settings.zero_copy)
		hitchhike_transfer(lane->files.queue, &nothing, 1);
	count = hitchhike_watch(lane->files.queue, fds, COUNT_OF(fds));
	for (int i = 0; i < LANE_DESCRIPTORS; i++) {
		lane->own[i] = i < count ? fds[i].fd : -1;
		reserve(lane->own[i], &lane->intact);
	}
	return count > 0;
}

/* It unlocks the lane first, since the queue waits for what it has lent to slow peers. */
static void close_lane(struct lane *lane)
{
	struct attachments files = lane->files;
	/* If not, closing the queue would close what is now the program's. */
	bool intact = lane->intact >= 0;
	void *pool = lane->pool;

	for (int i = 0; intact && files.queue && i < LANE_DESCRIPTORS; i++)
		if (in_table(lane->own[i]))
			forget(lane->own[i]);
	lane->files = (struct attachments){ 0 };
	lane->taken = false;
	pthread_mutex_unlock(&lane->lock);

	if (intact)
		attachments_close(&files);
	if (pool != MAP_FAILED)
		munmap(pool, POOL_SIZE + SCRATCH_SIZE);
}

static bool open_lane(struct lane *lane, int file)
{
	struct hitchhike_error error = { "no room for a queue", "Raise 'ulimit -n' and 'ulimit -v'." };
	int ret = -ENOMEM;

	lane->intact = 0;
	lane->pool = mmap(NULL, POOL_SIZE + SCRATCH_SIZE, PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (lane->pool != MAP_FAILED) {
		madvise(lane->pool, POOL_SIZE, MADV_HUGEPAGE);
		madvise(lane->pool, POOL_SIZE, MADV_WIPEONFORK);
		ret = open_queue(lane, file, true, &error);
		/* The limit is the user's, and other workers may have used it up. */
		if (ret == -ENOMEM && may_lock_a_pool())
			ret = open_queue(lane, file, false, &error);
	}
	if (ret || !reserve_descriptors(lane)) {
		say_once(NO_QUEUE, "running unbridged: %s. %s", error.cause,
			 ret == -EOPNOTSUPP ? "The bridge needs io_uring, and Linux 6.1." : error.remedy);
		return false;
	}
	note_descriptor_limit();
	grow_descriptor_table(lane->own[0]);
	lane->scratch = (char *)lane->pool + POOL_SIZE;
	pace_start(&lane->pace, settings.p99_ns, settings.batch);
	latest_batch = lane->pace.batch;
	return true;
}

static void give_lane_up(struct lane *lane)
{
	finish_lane(lane);
	close_lane(lane);
	own_lane = NULL;
}

static void end_thread(void *unused)
{
	struct lane *lane = own_lane;

	(void)unused;
	given_up = true;
	if (!lane)
		return;
	go_inside();
	pthread_mutex_lock(&lane->lock);
	give_lane_up(lane);
	go_outside();
}

/* Returns it locked. */
static struct lane *take_lane(void)
{
	struct lane *lane;

	for (lane = lanes; lane; lane = lane->next) {
		pthread_mutex_lock(&lane->lock);
		if (!lane->taken)
			return lane;
		pthread_mutex_unlock(&lane->lock);
	}
	lane = calloc(1, sizeof(*lane));
	if (!lane)
		return NULL;
	pthread_mutex_init(&lane->lock, NULL);
	TAILQ_INIT(&lane->streams);
	TAILQ_INIT(&lane->staged);

	pthread_mutex_lock(&lanes_lock);
	if (!lanes)
		pthread_key_create(&thread_end, end_thread);
	pthread_mutex_lock(&lane->lock);
	lane->next = lanes;
	lanes = lane;
	pthread_mutex_unlock(&lanes_lock);
	return lane;
}

struct lane *lock_own_lane(int file)
{
	struct lane *lane = own_lane;

	if (lane) {
		pthread_mutex_lock(&lane->lock);
		if (lane->intact >= 0)
			return lane;
		give_lane_up(lane);
	}
	if (file < 0 || given_up || !(lane = take_lane()))
		return NULL;
	lane->taken = true;
	given_up = !open_lane(lane, file);
	if (given_up) {
		close_lane(lane);
		return NULL;
	}
	pthread_setspecific(thread_end, lane);
	return own_lane = lane;
}

void hold_lanes(void)
{
	pthread_mutex_lock(&lanes_lock);
	for (struct lane *lane = lanes; lane; lane = lane->next) {
		pthread_mutex_lock(&lane->lock);
		finish_lane(lane);
	}
}

void let_lanes_go(void)
{
	for (struct lane *lane = lanes; lane; lane = lane->next)
		pthread_mutex_unlock(&lane->lock);
	pthread_mutex_unlock(&lanes_lock);
}

void forget_parents_lanes(void)
{
	for (struct lane *lane = lanes; lane; lane = lane->next) {
		for (int i = 0; lane->taken && lane->intact >= 0 && i < LANE_DESCRIPTORS; i++)
			close_ours(lane->own[i]);
		if (lane->taken) {
			munmap(lane->pool, POOL_SIZE + SCRATCH_SIZE);
			lane->parents_files = lane->files;
		}
		lane->files = (struct attachments){ 0 };
		lane->taken = false;
	}
	own_lane = NULL;
	given_up = false;
	let_lanes_go();
}

void free_parents_lanes(void)
{
	for (struct lane *lane = lanes; lane; lane = lane->next)
		attachments_close(&lane->parents_files);
}
