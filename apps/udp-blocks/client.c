// SPDX-License-Identifier: MIT
/* `udp-blocks ask`: some requests together, and the next once all are answered. */
#include <endian.h>
#include <errno.h>
#include <inttypes.h>

#include "blocks.h"
#include "random.h"

#define QUIET_SECONDS 30

struct answer {
	struct question question;
	uint64_t words[BLOCK_SIZE / 8];
};

struct client {
	const struct options *o;
	int udp;
	uint64_t random, done;
	struct question questions[BATCH];
	struct answer answers[BATCH];
	struct iovec parts[2][BATCH];
	struct mmsghdr out[BATCH], in[BATCH];
	struct window window;
};

static void check(struct client *c, const struct answer *answer, size_t size)
{
	uint64_t offset = le64toh(answer->question.offset), tag = answer->question.tag;
	struct question *asked = &c->questions[tag % BATCH];

	if (size < sizeof(*asked) || asked->tag != tag || asked->offset != answer->question.offset)
		die(STATUS_FAILED, "Check --address and --port.", "an answer fits no request");
	asked->tag = ~tag;
	if (size != sizeof(*answer))
		die(STATUS_FAILED, "Lower --size.", "the server has no block at %" PRIu64, offset);
	for (size_t i = 0; !c->o->unchecked && i < BLOCK_SIZE / 8; i++)
		if (le64toh(answer->words[i]) != offset + 8 * i)
			die(STATUS_FAILED, "Stamp the target with 'reads --fill'.",
			    "the block at %" PRIu64 " has wrong bytes", offset);
}

static void ask(struct client *c, unsigned int count)
{
	for (unsigned int i = 0; i < count; i++)
		c->questions[i] = (struct question){
			htole64(BLOCK_SIZE * random_below(&c->random, c->o->size / BLOCK_SIZE)),
			c->done * BATCH + i,
		};
	if (sendmmsg(c->udp, c->out, count, 0) != (int)count)
		die(STATUS_FAILED, "Check that the server runs.", "cannot send: %m");

	for (unsigned int left = count; left;) {
		int got = recvmmsg(c->udp, c->in, left, MSG_WAITFORONE, NULL);

		if (got < 0 && errno == EAGAIN)
			die(STATUS_FAILED, "Check the server. If datagrams are lost, lower --in-flight.",
			    "no answer came for %d seconds", QUIET_SECONDS);
		if (got < 0)
			die(STATUS_FAILED, "Check that the server runs.", "cannot receive: %m");
		for (int i = 0; i < got; i++)
			check(c, &c->answers[i], c->in[i].msg_len);
		left -= got;
	}
	c->done += count;
}

static void open_socket(struct client *c)
{
	const struct timeval quiet = { QUIET_SECONDS };

	c->udp = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	setsockopt(c->udp, SOL_SOCKET, SO_RCVTIMEO, &quiet, sizeof(quiet));
	setsockopt(c->udp, SOL_SOCKET, SO_RCVBUF, &(int){ 1 << 20 }, sizeof(int));
	if (connect(c->udp, (const struct sockaddr *)&c->o->address, sizeof(c->o->address)))
		die(STATUS_REFUSED, "Check --address.", "cannot reach the server: %m");
	for (int i = 0; i < BATCH; i++) {
		c->parts[0][i] = (struct iovec){ &c->questions[i], sizeof(*c->questions) };
		c->parts[1][i] = (struct iovec){ &c->answers[i], sizeof(*c->answers) };
		c->out[i].msg_hdr = (struct msghdr){ .msg_iov = &c->parts[0][i], .msg_iovlen = 1 };
		c->in[i].msg_hdr = (struct msghdr){ .msg_iov = &c->parts[1][i], .msg_iovlen = 1 };
	}
}

static struct window_ios count_reads(void *client)
{
	return (struct window_ios){ .reads = ((struct client *)client)->done };
}

void ask_command(const struct options *o)
{
	static struct client c;

	c.o = o;
	c.random = random_state(o->seed, 0);
	open_socket(&c);
	/* The neighbour is looked up meanwhile. */
	ask(&c, 1);
	c.done = 0;

	window_init(&c.window, 1);
	window_enter(&c.window, count_reads, &c);
	for (uint64_t left; (left = o->operations - c.done);)
		ask(&c, left < o->in_flight ? left : o->in_flight);
	window_leave(&c.window, count_reads, &c);

	json_begin();
	json_count("version", 1);
	json_count("operations", c.done);
	json_real("ops_per_second", c.done / window_seconds(&c.window));
	json_window(&c.window);
	json_end();
}
