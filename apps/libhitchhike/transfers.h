/* SPDX-License-Identifier: MIT */
/* What the parts of hitchhike_transfer() know of each other. */
#ifndef HITCHHIKE_TRANSFERS_H
#define HITCHHIKE_TRANSFERS_H

#include <sys/queue.h>

#include "pool.h"

/* A transfer, from its staging until it is reaped. */
struct hh_item {
	struct hitchhike_transfer given;
	uint32_t sent; /* the header's bytes too */
	int32_t error;
	struct hh_load *load;
	TAILQ_ENTRY(hh_item) place; /* in its stream, or among the finished or the free */
	TAILQ_ENTRY(hh_item) turn;  /* among those that want a load */
	bool wants;
};

TAILQ_HEAD(hh_items, hh_item);

/* The transfers of one socket. Only the first ever sends. */
struct hh_stream {
	struct hh_items items;
	unsigned int unreaped;
	int socket;
	bool blocked; /* the socket was full */
	bool linked;  /* the kernel has a send for it */
	bool broken;  /* a transfer has failed, and the caller may not know yet */
	uint64_t copier; /* the cookie of a socket for which the kernel copies anyway */
	LIST_ENTRY(hh_stream) blockage;
};

struct hh_transfers {
	struct hh_pool pool;
	struct hh_item *items;
	struct hh_items free, finished, urgent, bulk;
	unsigned int finished_count;

	struct hh_stream **streams; /* by socket */
	size_t stream_room;
	LIST_HEAD(, hh_stream) blocked;
	unsigned int blocked_count;

	unsigned int away, bulk_away; /* requests that the backend has */
	unsigned int wary;	      /* bulk yields to urgency for so many more transfers */
	struct hh_lender *lender;     /* from the first HITCHHIKE_ZERO_COPY on */

	/* Room for one call of the backend, or of poll(). */
	struct hitchhike_request *reads, *sends;
	int *files, *sockets;
	struct hitchhike_completion *landed;
	struct pollfd *watched;
};

static inline struct hh_stream *hh_stream_of(const struct hh_transfers *t,
					     const struct hh_item *item)
{
	return t->streams[item->given.socket];
}

static inline uint32_t hh_header_left(const struct hh_item *item)
{
	return item->sent < item->given.header_length ? item->given.header_length - item->sent : 0;
}

static inline uint32_t hh_body_sent(const struct hh_item *item)
{
	return item->sent + hh_header_left(item) - item->given.header_length;
}

/* streams.c */

/* Send as much as is ready and as the socket takes. */
void hh_push(struct hh_transfers *t, struct hh_stream *stream);
/* Put what is left of the header before the loaded bytes, and describe both. */
struct hitchhike_request hh_next_send(const struct hh_transfers *t, struct hh_item *item);
void hh_unblock(struct hh_transfers *t, struct hh_stream *stream);

/* loads.c */

/* Have it read, or with no bytes to read sent, by the next hh_start_loads(). */
void hh_want_load(struct hh_transfers *t, struct hh_item *item, bool first);
/* It has, and wants, no load afterwards. */
void hh_drop_load(struct hh_transfers *t, struct hh_item *item);
/* Stage the reads that there is room for. */
void hh_start_loads(struct hitchhike_queue *q, bool bulk_too);
/* Reap at least min requests from the backend, and send what they complete. */
int hh_land_loads(struct hitchhike_queue *q, unsigned int min);

/* zero_copy.c */

/* Without memory or io_uring it does nothing, and sends then copy. */
void hh_lender_open(struct hh_transfers *t);
/* Waits until the kernel has given every buffer back. */
void hh_lender_close(struct hh_transfers *t, bool inherited);
int hh_lender_fd(const struct hh_transfers *t); /* or -1 */
/* As send(), but with a negative errno. -EOPNOTSUPP asks for a copy instead. */
int hh_lend(struct hh_transfers *t, struct hh_item *item, const struct hitchhike_request *bytes);
void hh_take_loans_back(struct hh_transfers *t);

#endif
