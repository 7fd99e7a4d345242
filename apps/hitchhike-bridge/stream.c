// SPDX-License-Identifier: MIT
/* The bytes that are queued for one socket, and the slow way of sending them. */
#include <limits.h>
#include <netinet/tcp.h>

#include "lane.h"
#include "report.h"
#include "sources.h"

#define PAGE 4096
/* Only what a socket had room for is queued, so that a wait is rare to begin with. */
#define STALL_MS 10000

struct stream *lock_stream(int socket)
{
	struct descriptor *d = &descriptors[socket];
	struct lane *lane;

	while ((lane = d->lane)) {
		pthread_mutex_lock(&lane->lock);
		if (d->lane == lane)
			return d->stream;
		pthread_mutex_unlock(&lane->lock);
	}
	return NULL;
}

struct stream *start_stream(struct lane *lane, int socket)
{
	struct stream *stream = have_watchdog() ? take_spare(&lane->spare_streams, sizeof(*stream)) : NULL;
	struct lane *none = NULL;

	if (!stream)
		return NULL;
	if (!atomic_compare_exchange_strong(&descriptors[socket].lane, &none, lane)) {
		keep_spare(&lane->spare_streams, stream);
		return NULL;
	}
	*stream = (struct stream){ .lane = lane, .socket = socket };
	STAILQ_INIT(&stream->parcels);
	TAILQ_INSERT_TAIL(&lane->streams, stream, among_all);
	descriptors[socket].stream = stream;
	return stream;
}

void stage(struct stream *stream)
{
	if (!stream->staged)
		TAILQ_INSERT_TAIL(&stream->lane->staged, stream, among_staged);
	stream->staged = true;
}

void unstage(struct stream *stream)
{
	if (stream->staged)
		TAILQ_REMOVE(&stream->lane->staged, stream, among_staged);
	stream->staged = false;
}

struct parcel *add_parcel(struct stream *stream, size_t header_length)
{
	bool small = header_length <= SMALL_WRITE;
	struct parcel *parcel;

	if (stream->lane->parcels == LANE_DEPTH)
		return NULL;
	if (!small)
		free_spares(&stream->lane->to_free);
	parcel = small ? take_spare(&stream->lane->spare_parcels, sizeof(*parcel) + SMALL_WRITE) :
			 malloc(sizeof(*parcel) + header_length);
	if (!parcel)
		return NULL;
	*parcel = (struct parcel){
		.stream = stream,
		.header = parcel->bytes,
		.header_length = header_length,
		.small = small,
	};
	STAILQ_INSERT_TAIL(&stream->parcels, parcel, next);
	stream->last = parcel;
	stream->lane->parcels++;
	stage(stream);
	return parcel;
}

static void drop_first(struct stream *stream)
{
	struct parcel *parcel = STAILQ_FIRST(&stream->parcels);

	STAILQ_REMOVE_HEAD(&stream->parcels, next);
	stream->bytes -= parcel->header_length + parcel->length;
	stream->charge -= parcel->charge;
	stream->lane->parcels--;
	if (parcel->source)
		return_source(parcel->source);
	if (parcel->small)
		keep_spare(&stream->lane->spare_parcels, parcel);
	else if (in_handler)
		keep_spare(&stream->lane->to_free, parcel);
	else
		free(parcel);
}

bool end_if_empty(struct stream *stream)
{
	int socket = stream->socket;

	if (!STAILQ_EMPTY(&stream->parcels))
		return false;
	if (stream->shuts)
		REAL(shutdown)(socket, SHUT_WR);
	if (stream->owes_edge && !stream->closes)
		repeat_edge(socket);

	unstage(stream);
	TAILQ_REMOVE(&stream->lane->streams, stream, among_all);
	descriptors[socket].lane = NULL;
	if (stream->closes)
		close_ours(socket);
	keep_spare(&stream->lane->spare_streams, stream);
	return true;
}

/* The peer must not take what it has for the whole, nor get anything after it. */
static void reset(struct stream *stream)
{
	const struct sockaddr nowhere = { .sa_family = AF_UNSPEC };

	if (stream->failed)
		return;
	stream->failed = true;
	if (connect(stream->socket, &nowhere, sizeof(nowhere)))
		REAL(shutdown)(stream->socket, SHUT_RDWR);
	/* From now on the program hears of it from the kernel. */
	descriptors[stream->socket].birth = 0;
	COUNT(resets);
}

void parcel_done(struct parcel *parcel, int32_t result)
{
	struct stream *stream = parcel->stream;

	if (result < 0)
		reset(stream);
	drop_first(stream);
	/* Those that are handed come back cancelled. */
	while (stream->failed && (parcel = STAILQ_FIRST(&stream->parcels)) && !parcel->handed)
		drop_first(stream);
	end_if_empty(stream);
}

static void count_as_sent(struct stream *stream, uint64_t sent)
{
	while (sent) {
		struct parcel *parcel = STAILQ_FIRST(&stream->parcels);
		uint32_t header = sent < parcel->header_length ? sent : parcel->header_length;
		uint32_t body = sent - header < parcel->length ? sent - header : parcel->length;

		parcel->header += header;
		parcel->header_length -= header;
		parcel->offset += body;
		parcel->length -= body;
		stream->bytes -= header + body;
		sent -= header + body;
		if (!parcel->header_length && !parcel->length)
			drop_first(stream);
	}
}

static void drop_all(struct stream *stream)
{
	while (!STAILQ_EMPTY(&stream->parcels))
		drop_first(stream);
}

/* Take its parcels back from the queue. */
static void recall(struct stream *stream)
{
	int64_t sent = hitchhike_recall(stream->lane->files.queue, stream->socket);
	struct parcel *parcel;

	STAILQ_FOREACH(parcel, &stream->parcels, next)
		parcel->handed = false;
	stage(stream);
	/* A child of a fork that we did not see must not send its parent's bytes again. */
	if (sent < 0)
		drop_all(stream);
	else
		count_as_sent(stream, sent);
}

/* Returns the next of its bytes from the file, of which there are none if that fails. */
static struct iovec read_some(const struct parcel *parcel, char *scratch)
{
	size_t skew = parcel->offset % PAGE, end = skew + parcel->length;
	ssize_t got;

	if (end > SCRATCH_SIZE)
		end = SCRATCH_SIZE;
	got = REAL(pread)(any_descriptor(parcel->source), scratch, (end + PAGE - 1) / PAGE * PAGE,
			  parcel->offset - skew);
	return (struct iovec){ scratch + skew, got < (ssize_t)end ? 0 : end - skew };
}

/* Returns false if the socket is full. */
static bool send_some(struct stream *stream)
{
	struct parcel *parcel = STAILQ_FIRST(&stream->parcels);
	struct iovec parts[2] = { { parcel->header, parcel->header_length } };
	struct msghdr message = { .msg_iov = parts, .msg_iovlen = 2 };
	ssize_t sent = -1;

	if (parcel->length)
		parts[1] = read_some(parcel, stream->lane->scratch);
	if (!parcel->length || parts[1].iov_len) {
		sent = REAL(sendmsg)(stream->socket, &message, MSG_DONTWAIT | MSG_NOSIGNAL);
		if (sent < 0 && errno == EAGAIN)
			return false;
	}
	if (sent < 0) {
		reset(stream);
		drop_all(stream);
		return true;
	}
	COUNT_MANY(transfers_by_hand, parcel->length && sent == parcel->header_length + parcel->length);
	count_as_sent(stream, sent);
	return true;
}

bool send_by_hand(struct stream *stream)
{
	recall(stream);
	while (!STAILQ_EMPTY(&stream->parcels) && send_some(stream))
		;
	return end_if_empty(stream);
}

void limit_unsent(int socket, int bytes)
{
	REAL(setsockopt)(socket, SOL_TCP, TCP_NOTSENT_LOWAT, &bytes, sizeof(bytes));
}

void finish_stream(struct stream *stream)
{
	struct pollfd room = { .fd = stream->socket, .events = POLLOUT };
	socklen_t size = sizeof(int);
	bool stays_open = !stream->closes;
	int limit = 0;

	if (send_by_hand(stream))
		return;
	getsockopt(room.fd, SOL_TCP, TCP_NOTSENT_LOWAT, &limit, &size);
	limit_unsent(room.fd, INT_MAX);
	while (!send_by_hand(stream))
		if (!REAL(poll)(&room, 1, STALL_MS))
			reset(stream); /* The next send then fails. */
	if (stays_open)
		limit_unsent(room.fd, limit);
}

void discard_stream(struct stream *stream)
{
	recall(stream);
	drop_all(stream);
	stream->shuts = stream->owes_edge = stream->closes = false;
	end_if_empty(stream);
}
