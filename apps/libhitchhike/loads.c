// SPDX-License-Identifier: MIT
/*
 * The reading half of transfers.
 *
 * A transfer gets memory only when its turn comes, and a long one a part at a time.
 * If the pool runs short, what waits for a full socket is dropped and read again later.
 * So peers that stop reading cannot hold the others up.
 *
 * The backend's tag is a load's address, plus the number of the read or LINKED_SEND.
 */
#include <errno.h>

#include "transfers.h"

/* The longest read that takes the fast path. */
#define READ_SIZE (32 << 10)
#define MOST_READS 4
#define LINKED_SEND 7
#define WARY_BULK_READS 32

/* Requests on their way to the backend. If there are sends, they are linked behind the reads. */
struct batch {
	unsigned int reads, sends;
	bool several_files;
};

static struct hh_items *turns_of(struct hh_transfers *t, const struct hh_item *item)
{
	return item->given.flags & HITCHHIKE_URGENT ? &t->urgent : &t->bulk;
}

void hh_want_load(struct hh_transfers *t, struct hh_item *item, bool first)
{
	if (item->wants)
		return;
	item->wants = true;
	if (first)
		TAILQ_INSERT_HEAD(turns_of(t, item), item, turn);
	else
		TAILQ_INSERT_TAIL(turns_of(t, item), item, turn);
}

void hh_drop_load(struct hh_transfers *t, struct hh_item *item)
{
	if (item->wants)
		TAILQ_REMOVE(turns_of(t, item), item, turn);
	item->wants = false;
	if (item->load) {
		item->load->item = NULL;
		hh_pool_settle(&t->pool, item->load);
	}
	item->load = NULL;
}

static inline uint32_t at_most(uint32_t value, uint32_t most)
{
	return value < most ? value : most;
}

static inline uint32_t pieces(uint32_t size, uint32_t piece)
{
	return (size + piece - 1) / piece;
}

/* Each is wanted again when it is the first of its stream and the socket has room. */
static void reclaim(struct hh_transfers *t)
{
	struct hh_stream *stream;
	struct hh_item *item;

	LIST_FOREACH(stream, &t->blocked, blockage)
		TAILQ_FOREACH(item, &stream->items, place)
			hh_drop_load(t, item);

	/* With no read to wait for, the loads that are left wait for the one that is wanted. */
	for (size_t page = 0; !t->away && page < t->pool.pages; page++)
		if (t->pool.loads[page].item)
			hh_drop_load(t, t->pool.loads[page].item);
}

static struct hh_load *find_room(struct hh_transfers *t, uint32_t size)
{
	uint32_t pages = pieces(size, HH_PAGE);
	struct hh_load *load = hh_pool_take(&t->pool, 1 + pages);

	if (load)
		return load;
	reclaim(t);
	/* The pool may be small, or cut up by loans. */
	while (!(load = hh_pool_take(&t->pool, 1 + pages)) && !t->away && pages > 1)
		pages /= 2;
	return load;
}

static bool may_read(const struct hitchhike_queue *q, bool bulk, unsigned int reads)
{
	const struct hh_transfers *t = q->transfers;

	return t->away + reads <= q->options.depth &&
	       !(bulk && t->wary && t->bulk_away + reads > WARY_BULK_READS);
}

/* Returns whether it got one. Its requests count as away, and must be staged next. */
static bool give_load(struct hitchhike_queue *q, struct hh_item *item)
{
	struct hh_transfers *t = q->transfers;
	uint32_t from = hh_body_sent(item), skew = (item->given.offset + from) % HH_PAGE;
	uint32_t size = at_most(skew + item->given.length - from,
				at_most(MOST_READS, q->options.depth) * READ_SIZE);
	bool bulk = !(item->given.flags & HITCHHIKE_URGENT);
	struct hh_load *load;

	if (!may_read(q, bulk, pieces(size, READ_SIZE)) || !(load = find_room(t, size)))
		return false;
	size = at_most(size, (load->pages - 1) * HH_PAGE);

	hh_drop_load(t, item);
	item->load = load;
	load->item = item;
	load->skew = skew;
	load->from = from;
	load->to = from + size - skew;
	load->bulk = bulk;
	load->away = pieces(size, READ_SIZE);
	t->away += load->away;
	t->bulk_away += bulk * load->away;
	return true;
}

static void pass_on(struct hitchhike_queue *q, struct batch *batch)
{
	struct hh_transfers *t = q->transfers;
	const struct hh_sends sends = { t->sockets, t->sends, batch->sends };

	if (batch->sends)
		q->backend->ops->link(q, t->files, t->reads, batch->reads, batch->several_files, &sends);
	else if (batch->reads)
		hh_read_files(q, q->backend->ops, t->files, t->reads, batch->reads, batch->several_files);
	*batch = (struct batch){ 0 };
}

static void add_reads(struct hh_transfers *t, struct batch *batch, const struct hh_item *item)
{
	const struct hh_load *load = item->load;
	uint64_t offset = item->given.offset + load->from - load->skew;
	uint32_t size = (load->pages - 1) * HH_PAGE;
	char *blocks = hh_blocks_of(&t->pool, load);

	for (uint32_t at = 0; at < size; at += READ_SIZE) {
		t->files[batch->reads] = item->given.file;
		t->reads[batch->reads++] = (struct hitchhike_request){
			.offset = offset + at,
			.buffer = blocks + at,
			.length = at_most(size - at, READ_SIZE),
			.tag = (uintptr_t)load + at / READ_SIZE,
		};
	}
	batch->several_files |= item->given.file != t->files[0];
}

static bool can_link(const struct hitchhike_queue *q, const struct hh_item *item)
{
	const struct hh_transfers *t = q->transfers;
	const struct hh_stream *stream = hh_stream_of(t, item);
	uint32_t header = hh_header_left(item);

	/* With a skew, the read would overwrite the header. */
	return (item->given.flags & (HITCHHIKE_LINK | HITCHHIKE_ZERO_COPY)) == HITCHHIKE_LINK &&
	       q->backend->ops->link && !hh_has(q, HH_POLLS) && t->away < q->options.depth &&
	       item == TAILQ_FIRST(&stream->items) && !stream->broken &&
	       header <= (item->load->skew ? 0 : HH_PAGE);
}

static void add_send(struct hh_transfers *t, struct batch *batch, struct hh_item *item)
{
	t->sockets[batch->sends] = item->given.socket;
	t->sends[batch->sends] = hh_next_send(t, item);
	t->sends[batch->sends++].tag = (uintptr_t)item->load + LINKED_SEND;
	hh_stream_of(t, item)->linked = true;
	item->load->away++;
	t->away++;
}

static void add_load(struct hitchhike_queue *q, struct batch *batch, struct hh_item *item)
{
	bool linked = can_link(q, item);

	/* A link is serial, so it has the reads of one request. */
	if (linked != !!batch->sends || (linked && batch->reads + item->load->away > hitchhike_merge(q)))
		pass_on(q, batch);
	add_reads(q->transfers, batch, item);
	if (linked)
		add_send(q->transfers, batch, item);
}

static void start_turns(struct hitchhike_queue *q, struct hh_items *turns)
{
	struct hh_transfers *t = q->transfers;
	struct batch batch = { 0 };
	struct hh_item *item;

	while ((item = TAILQ_FIRST(turns))) {
		struct hh_stream *stream = hh_stream_of(t, item);

		if (!item->given.length || stream->blocked || stream->broken) {
			hh_drop_load(t, item);
			hh_push(t, stream);
		} else if (give_load(q, item)) {
			add_load(q, &batch, item);
		} else {
			break;
		}
	}
	pass_on(q, &batch);
}

void hh_start_loads(struct hitchhike_queue *q, bool bulk_too)
{
	struct hh_transfers *t = q->transfers;

	/* A send of bulk can make an urgent transfer the first of its stream. */
	do {
		start_turns(q, &t->urgent);
		if (bulk_too && TAILQ_EMPTY(&t->urgent))
			start_turns(q, &t->bulk);
	} while (!t->away && !TAILQ_EMPTY(&t->urgent));
}

static void read_landed(struct hh_load *load, uint32_t number, int32_t result)
{
	uint32_t needed = at_most(load->skew + load->to - load->from - number * READ_SIZE, READ_SIZE);

	/* A link cancels the reads behind one that fails, and that one has the reason. */
	if (result < (int32_t)needed && (!load->error || load->error == -ECANCELED))
		load->error = result < 0 ? result : -ERANGE;
}

static void send_landed(struct hh_item *item, int32_t result)
{
	if (result > 0)
		item->sent += result;
	else if (result != -EAGAIN && result != -ECANCELED)
		item->error = result;
}

static void load_landed(struct hh_transfers *t, struct hh_item *item)
{
	struct hh_stream *stream = hh_stream_of(t, item);

	if (stream->linked && item == TAILQ_FIRST(&stream->items)) {
		stream->linked = false;
		if (item->load->error == -ECANCELED) {
			item->given.flags &= ~HITCHHIKE_LINK;
			hh_drop_load(t, item);
		}
	}
	hh_push(t, stream);
}

int hh_land_loads(struct hitchhike_queue *q, unsigned int min)
{
	struct hh_transfers *t = q->transfers;
	int count = t->away ? q->backend->ops->reap(q, t->landed, min, t->away) : 0;

	for (int i = 0; i < count; i++) {
		uint32_t number = t->landed[i].tag % _Alignof(struct hh_load);
		struct hh_load *load = (struct hh_load *)(uintptr_t)(t->landed[i].tag - number);

		t->away--;
		if (number == LINKED_SEND) {
			send_landed(load->item, t->landed[i].result);
		} else {
			t->bulk_away -= load->bulk;
			read_landed(load, number, t->landed[i].result);
		}
		if (--load->away)
			continue;
		if (load->item)
			load_landed(t, load->item);
		else
			hh_pool_settle(&t->pool, load);
	}
	return count < 0 ? count : 0;
}
