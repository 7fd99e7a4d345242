// SPDX-License-Identifier: MIT
/* Transfers, as a layer between a queue and its backend: staging, waiting and reaping. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>

#include "transfers.h"

#define ALL_FLAGS (HITCHHIKE_LINK | HITCHHIKE_ZERO_COPY | HITCHHIKE_URGENT)
#define WARY_FOR 4096
/* A ring's two descriptors, and the lender's. */
#define OWN_DESCRIPTORS 3

static void forget(struct hh_transfers *t, struct hh_item *item)
{
	struct hh_stream *stream = hh_stream_of(t, item);

	if (!--stream->unreaped)
		stream->broken = false;
	TAILQ_INSERT_HEAD(&t->free, item, place);
}

static unsigned int take_finished(struct hh_transfers *t, struct hitchhike_completion *out,
				  unsigned int max)
{
	unsigned int count = t->finished_count < max ? t->finished_count : max;

	for (unsigned int i = 0; i < count; i++) {
		struct hh_item *item = TAILQ_FIRST(&t->finished);

		out[i] = (struct hitchhike_completion){
			.tag = item->given.tag,
			.result = item->error ? item->error : (int32_t)item->sent,
		};
		TAILQ_REMOVE(&t->finished, item, place);
		forget(t, item);
	}
	t->finished_count -= count;
	return count;
}

static unsigned int watch_sockets(const struct hh_transfers *t, struct pollfd *fds)
{
	struct hh_stream *stream;

	LIST_FOREACH(stream, &t->blocked, blockage)
		*fds++ = (struct pollfd){ .fd = stream->socket, .events = POLLOUT };
	return t->blocked_count;
}

/* Send to the sockets that have room again. If asked to, wait for one or for a read. */
static void try_sockets(struct hitchhike_queue *q, bool wait)
{
	struct hh_transfers *t = q->transfers;
	unsigned int sockets = watch_sockets(t, t->watched);
	int own = wait && t->away ? hh_ring_watch(q, t->watched + sockets) : 0;

	/* Reads that cannot be watched are waited for by themselves. They do not take long. */
	if (poll(t->watched, sockets + (own > 0 ? own : 0), wait && own >= 0 ? -1 : 0) < 0)
		return;
	for (unsigned int i = 0; i < sockets; i++) {
		struct hh_stream *stream = t->streams[t->watched[i].fd];

		if (t->watched[i].revents) {
			hh_unblock(t, stream);
			hh_push(t, stream);
		}
	}
}

static int transferring_submit(struct hitchhike_queue *q)
{
	hh_start_loads(q, true);
	return q->backend->ops->submit(q);
}

static int advance(struct hitchhike_queue *q, unsigned int min)
{
	struct hh_transfers *t = q->transfers;
	bool watches_both = t->blocked_count && hh_ring_can_watch(q);
	int ret;

	hh_take_loans_back(t);
	hh_start_loads(q, true);
	if (t->blocked_count) {
		ret = q->backend->ops->submit(q);
		if (ret)
			return ret;
		try_sockets(q, t->finished_count < min);
	}
	return hh_land_loads(q, t->finished_count < min && !watches_both);
}

static int transferring_reap(struct hitchhike_queue *q, struct hitchhike_completion *out,
			     unsigned int min, unsigned int max)
{
	struct hh_transfers *t = q->transfers;

	do {
		int ret = advance(q, min);

		if (ret)
			return ret;
	} while (t->finished_count < min);

	/* Into the room that has come free. If this fails, the next call says why. */
	transferring_submit(q);
	return take_finished(t, out, max);
}

static int transferring_set_file(struct hitchhike_queue *q, int file, int fd)
{
	return q->backend->ops->set_file ? q->backend->ops->set_file(q, file, fd) : 0;
}

static void free_transfers(struct hh_transfers *t)
{
	for (size_t i = 0; i < t->stream_room; i++)
		free(t->streams[i]);
	free(t->streams);
	hh_pool_free(&t->pool);
	free(t->items);
	free(t->reads);
	free(t->sends);
	free(t->files);
	free(t->sockets);
	free(t->landed);
	free(t->watched);
	free(t);
}

static void transferring_close(struct hitchhike_queue *q)
{
	struct hh_transfers *t = q->transfers;

	/* The reads of transfers that were recalled or cancelled. */
	while (!hh_inherited(q) && t->away && !hh_land_loads(q, 1))
		;
	hh_lender_close(t, hh_inherited(q));
	free_transfers(t);
	q->backend->ops->close(q);
}

static const struct hh_operations hh_transferring = {
	.close = transferring_close,
	.set_file = transferring_set_file,
	.submit = transferring_submit,
	.reap = transferring_reap,
};

static int start_transferring(struct hitchhike_queue *q)
{
	size_t depth = q->options.depth;
	struct hh_transfers *t;

	if (q->pending || q->chains)
		return -EBUSY;
	if (hh_has(q, HH_NO_DATA))
		return -EOPNOTSUPP;
	if (q->options.buffers_size < HH_LEAST_POOL)
		return -ENOBUFS;

	t = calloc(1, sizeof(*t));
	if (!t)
		return -ENOMEM;
	t->items = calloc(depth, sizeof(*t->items));
	t->reads = calloc(depth, sizeof(*t->reads));
	t->sends = calloc(depth, sizeof(*t->sends));
	t->files = calloc(depth, sizeof(*t->files));
	t->sockets = calloc(depth, sizeof(*t->sockets));
	t->landed = calloc(depth, sizeof(*t->landed));
	t->watched = calloc(depth + OWN_DESCRIPTORS, sizeof(*t->watched));
	if (!t->items || !t->reads || !t->sends || !t->files || !t->sockets || !t->landed ||
	    !t->watched || !hh_pool_init(&t->pool, q->options.buffers, q->options.buffers_size)) {
		free_transfers(t);
		return -ENOMEM;
	}

	TAILQ_INIT(&t->free);
	TAILQ_INIT(&t->finished);
	TAILQ_INIT(&t->urgent);
	TAILQ_INIT(&t->bulk);
	for (size_t i = 0; i < depth; i++)
		TAILQ_INSERT_TAIL(&t->free, &t->items[i], place);
	q->transfers = t;
	q->ops = &hh_transferring;
	return 0;
}

static int make_stream(struct hh_transfers *t, int socket)
{
	struct hh_stream *stream;

	/* Its number sizes the table. */
	if (fcntl(socket, F_GETFD) < 0)
		return -EBADF;
	if ((size_t)socket >= t->stream_room) {
		size_t room = 2 * (size_t)socket + 1;
		struct hh_stream **streams = reallocarray(t->streams, room, sizeof(*streams));

		if (!streams)
			return -ENOMEM;
		memset(streams + t->stream_room, 0, (room - t->stream_room) * sizeof(*streams));
		t->streams = streams;
		t->stream_room = room;
	}
	stream = t->streams[socket] = calloc(1, sizeof(*stream));
	if (!stream)
		return -ENOMEM;
	TAILQ_INIT(&stream->items);
	stream->socket = socket;
	return 0;
}

static inline struct hh_stream *find_stream(const struct hh_transfers *t, int socket)
{
	return (size_t)socket < t->stream_room ? t->streams[socket] : NULL;
}

static inline int prepare(struct hitchhike_queue *q, const struct hitchhike_transfer *given)
{
	struct hh_transfers *t = q->transfers;

	if (given->length && !hh_attached(q, given->file))
		return -EBADF;
	if (given->flags & ~ALL_FLAGS || given->offset > INT64_MAX - 2 * HITCHHIKE_MAX_TRANSFER ||
	    (uint64_t)given->length + given->header_length > HITCHHIKE_MAX_TRANSFER ||
	    (given->header_length && !given->header))
		return -EINVAL;
	if (given->flags & HITCHHIKE_ZERO_COPY && !t->lender)
		hh_lender_open(t);
	return find_stream(t, given->socket) ? 0 : make_stream(t, given->socket);
}

static inline void stage(struct hh_transfers *t, const struct hitchhike_transfer *given)
{
	struct hh_stream *stream = t->streams[given->socket];
	struct hh_item *item = TAILQ_FIRST(&t->free);

	TAILQ_REMOVE(&t->free, item, place);
	item->given = *given;
	item->sent = item->error = 0;
	TAILQ_INSERT_TAIL(&stream->items, item, place);
	stream->unreaped++;
	hh_want_load(t, item, false);
	if (given->flags & HITCHHIKE_URGENT)
		t->wary = WARY_FOR;
	else if (t->wary)
		t->wary--;
}

static int be_transferring(struct hitchhike_queue *q)
{
	if (hh_inherited(q))
		return -ECHILD;
	return q->transfers ? 0 : start_transferring(q);
}

int hitchhike_transfer(struct hitchhike_queue *q, const struct hitchhike_transfer *transfers,
		       unsigned int count)
{
	int ret = be_transferring(q);

	for (unsigned int i = 0; !ret && i < count; i++)
		ret = prepare(q, &transfers[i]);
	if (ret)
		return ret;

	count = hh_admit(q, count);
	for (unsigned int i = 0; i < count; i++)
		stage(q->transfers, &transfers[i]);
	if (!TAILQ_EMPTY(&q->transfers->urgent)) {
		hh_start_loads(q, false);
		/* If this fails, the next reap says why. */
		q->backend->ops->submit(q);
	}
	return count;
}

int64_t hitchhike_recall(struct hitchhike_queue *q, int socket)
{
	struct hh_transfers *t = q->transfers;
	struct hh_stream *stream = t ? find_stream(t, socket) : NULL;
	struct hh_item *item, *next;
	int64_t sent = 0;

	if (hh_inherited(q))
		return -ECHILD;
	if (!stream)
		return 0;
	if (stream->linked)
		return -EBUSY;

	q->pending -= stream->unreaped;
	if (stream->blocked)
		hh_unblock(t, stream);
	while ((item = TAILQ_FIRST(&stream->items))) {
		sent += item->sent;
		hh_drop_load(t, item);
		TAILQ_REMOVE(&stream->items, item, place);
		forget(t, item);
	}
	for (item = TAILQ_FIRST(&t->finished); stream->unreaped; item = next) {
		next = TAILQ_NEXT(item, place);
		if (item->given.socket != socket)
			continue;
		sent += item->sent;
		TAILQ_REMOVE(&t->finished, item, place);
		t->finished_count--;
		forget(t, item);
	}
	return sent;
}

int hitchhike_watch(struct hitchhike_queue *q, struct pollfd *fds, unsigned int room)
{
	int ret = be_transferring(q), count;
	struct hh_transfers *t = q->transfers;

	if (ret)
		return ret;
	count = hh_ring_watch(q, t->watched);
	if (count < 0)
		return count;
	for (int i = 0; !t->away && i < count; i++)
		t->watched[i].events = 0;
	if (hh_lender_fd(t) >= 0)
		t->watched[count++] = (struct pollfd){ .fd = hh_lender_fd(t), .events = POLLIN };
	count += watch_sockets(t, t->watched + count);
	if (room)
		memcpy(fds, t->watched, ((unsigned int)count < room ? (unsigned int)count : room) * sizeof(*fds));
	return count;
}
