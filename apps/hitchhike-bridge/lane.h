/* SPDX-License-Identifier: MIT */
/*
 * A lane is one thread's queue, with the streams that use it. Only that thread submits and
 * reaps. Any thread that holds the lane's lock may add to a stream, or send one by hand.
 */
#pragma once

#include <pthread.h>
#include <sys/queue.h>

#include "attachments.h"
#include "descriptors.h"
#include "pace.h"
#include "spares.h"

#define LANE_DEPTH 1024
#define LANE_DESCRIPTORS 3
#define SMALL_WRITE 1024

/* One transfer: bytes that the program wrote, and then those of a file. */
struct parcel {
	STAILQ_ENTRY(parcel) next;
	struct stream *stream;
	struct source *source; /* NULL if length is zero */
	uint64_t offset;
	uint32_t length, header_length;
	char *header;
	uint32_t charge;
	bool handed; /* to the queue */
	bool small;  /* it came from the spares */
	uint64_t called_ns, handed_ns;
	char bytes[];
};

/* What is queued for a socket. It lasts only while that is something. */
struct stream {
	STAILQ_HEAD(, parcel) parcels;
	struct parcel *last;
	struct lane *lane;
	int socket;
	size_t bytes, charge; /* what its parcels came with, and may take of the socket's buffer */
	bool staged;	      /* it has parcels that are not handed */
	bool failed;
	bool owes_edge; /* the program was told that the socket is full */
	bool shuts, closes;
	TAILQ_ENTRY(stream) among_all, among_staged;
};

struct lane {
	pthread_mutex_t lock;
	_Atomic(struct lane *) next; /* lanes are reused, and never freed */
	bool taken;

	struct attachments files, parents_files;
	void *pool;
	int own[LANE_DESCRIPTORS];
	atomic_int intact; /* -1 if the program has taken one of those */

	TAILQ_HEAD(streams, stream) streams, staged;
	atomic_uint parcels;
	unsigned int staged_reads;
	struct pace pace;
	char *scratch; /* for sending by hand */
	struct spares spare_streams, spare_parcels;
	struct spares to_free; /* large parcels that ended where free() may not be called */

	/* For the watchdog */
	bool attended; /* since it last looked */
	bool overdue;  /* there were parcels then */
	atomic_bool asleep;
};

extern __attribute__((visibility("hidden"))) _Atomic(struct lane *) lanes;
/* This thread's, or NULL. */
extern __attribute__((visibility("hidden"))) __thread struct lane *own_lane;

static inline bool own_lane_is_busy(void)
{
	return own_lane && own_lane->parcels && !inside && !in_handler;
}

/* lane.c. Call these inside. */

/* Returns this thread's, locked, or NULL. With a file that is not -1, one is made if need be. */
struct lane *lock_own_lane(int file);
/* Submit what is staged, and send what has been read. Only its own thread may. */
void attend(struct lane *lane);
/* The same, as far as that is due. Any thread may. */
void attend_if_due(struct lane *lane);
/* Only its own thread may. It stops at a full socket or a slow drive. */
void drain_lane(struct lane *lane);
/* Returns once all of it is sent, or reset. */
void finish_lane(struct lane *lane);

/* Finish every lane, and keep them empty until let_lanes_go(). */
void hold_lanes(void);
void let_lanes_go(void);
/* In a child that was forked while they were held, in place of that. */
void forget_parents_lanes(void);
/* Later, when the allocator has let go of its own locks. */
void free_parents_lanes(void);

/* stream.c. Call these inside. Those that take a stream need its lane's lock. */

#define SCRATCH_SIZE (64 << 10)

/* Returns NULL, or the socket's stream with its lane locked. */
struct stream *lock_stream(int socket);
/* The lane is locked. The socket must get a parcel next, or end_if_empty(). */
struct stream *start_stream(struct lane *lane, int socket);
struct parcel *add_parcel(struct stream *stream, size_t header_length);
void stage(struct stream *stream);
void unstage(struct stream *stream);
void parcel_done(struct parcel *parcel, int32_t result);

/* A socket's buffer has room for all that is queued, but this option may keep it out. */
void limit_unsent(int socket, int bytes);

/* Each of these may end the stream, and returns whether it has. */
bool end_if_empty(struct stream *stream);
/* With plain pread() and send(), as far as the socket has room. */
bool send_by_hand(struct stream *stream);
/* The same, but it waits for room. A peer that stalls is reset. */
void finish_stream(struct stream *stream);
/* Send no more of it, and leave the descriptor alone: it is no longer that socket. */
void discard_stream(struct stream *stream);

/* watchdog.c */

/* With a lane locked, before it gets a stream. Returns whether there is one. */
bool have_watchdog(void);
void forget_parents_watchdog(void);

/* sending.c */

extern __attribute__((visibility("hidden"))) __thread unsigned int sendfiles_this_round;

/* events.c */

/* Have an edge-triggered program told again that it may write. */
void repeat_edge(int socket);
/* As closing the socket would. */
void leave_epoll(int socket);

/* closing.c. Call it outside. */

/* A second descriptor is about to lead to the same socket or file. */
void share(int fd);
