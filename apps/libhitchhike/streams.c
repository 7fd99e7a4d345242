// SPDX-License-Identifier: MIT
/*
 * The sending half of transfers. A send costs less as a system call than in a
 * ring, so only those that are linked or lent go through one.
 */
#include <errno.h>
#include <string.h>
#include <sys/socket.h>

#include "transfers.h"

static void finish(struct hh_transfers *t, struct hh_stream *stream, struct hh_item *item)
{
	hh_drop_load(t, item);
	TAILQ_REMOVE(&stream->items, item, place);
	TAILQ_INSERT_TAIL(&t->finished, item, place);
	t->finished_count++;
	stream->broken |= item->error;
}

static void block(struct hh_transfers *t, struct hh_stream *stream)
{
	stream->blocked = true;
	LIST_INSERT_HEAD(&t->blocked, stream, blockage);
	t->blocked_count++;
}

void hh_unblock(struct hh_transfers *t, struct hh_stream *stream)
{
	stream->blocked = false;
	LIST_REMOVE(stream, blockage);
	t->blocked_count--;
}

static inline const char *rest_of_header(const struct hh_item *item)
{
	return (const char *)item->given.header + item->sent;
}

struct hitchhike_request hh_next_send(const struct hh_transfers *t, struct hh_item *item)
{
	const struct hh_load *load = item->load;
	uint32_t header = hh_header_left(item), from = hh_body_sent(item);
	char *bytes = hh_blocks_of(&t->pool, load) + load->skew + (from - load->from) - header;

	if (header)
		memcpy(bytes, rest_of_header(item), header);
	return (struct hitchhike_request){ .buffer = bytes, .length = header + load->to - from };
}

static int send_bytes(int socket, const void *bytes, size_t size, int flags)
{
	ssize_t sent = send(socket, bytes, size, flags | HH_SEND_FLAGS);

	return sent < 0 ? -errno : sent;
}

/* Returns the bytes sent, a negative errno, or zero if its next bytes are yet to be read. */
static int send_some(struct hh_transfers *t, struct hh_item *item)
{
	const struct hitchhike_transfer *given = &item->given;
	struct hitchhike_request bytes;
	int sent = -EOPNOTSUPP;

	if (!given->length || hh_header_left(item) > HH_PAGE)
		return send_bytes(given->socket, rest_of_header(item), hh_header_left(item),
				  given->length ? MSG_MORE : 0);

	if (item->load && item->load->to == hh_body_sent(item))
		hh_drop_load(t, item);
	if (!item->load) {
		hh_want_load(t, item, true);
		return 0;
	}
	if (item->load->away)
		return 0;
	if (item->load->error)
		return item->load->error;

	bytes = hh_next_send(t, item);
	if (given->flags & HITCHHIKE_ZERO_COPY)
		sent = hh_lend(t, item, &bytes);
	return sent == -EOPNOTSUPP ? send_bytes(given->socket, bytes.buffer, bytes.length, 0) : sent;
}

void hh_push(struct hh_transfers *t, struct hh_stream *stream)
{
	struct hh_item *item;

	while (!stream->blocked && !stream->linked && (item = TAILQ_FIRST(&stream->items))) {
		int sent;

		if (stream->broken)
			item->error = -ECANCELED;
		if (item->error || item->sent == item->given.header_length + item->given.length) {
			finish(t, stream, item);
			continue;
		}
		sent = send_some(t, item);
		if (!sent)
			return;
		if (sent > 0)
			item->sent += sent;
		else if (sent == -EAGAIN && !(item->load && item->load->error))
			block(t, stream);
		else
			item->error = sent;
	}
}
