// SPDX-License-Identifier: MIT
/* The transport through the kernel's UDP, a batch to each system call. */
#include <errno.h>
#include <string.h>

#include "blocks.h"

static int udp;
static char *frames;
static struct sockaddr_in clients[BATCH];
static struct iovec parts[BATCH];
static struct mmsghdr messages[BATCH];

static const char *open_socket(const struct options *o, char *memory)
{
	frames = memory;
	udp = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	if (bind(udp, (const struct sockaddr *)&o->address, sizeof(o->address)))
		die(STATUS_REFUSED, "Choose an address of this machine, and a free port.", "cannot bind: %m");
	for (int i = 0; i < BATCH; i++) {
		parts[i].iov_base = frames + (i + 1) * FRAME_SIZE - BLOCK_SIZE - sizeof(struct question);
		messages[i].msg_hdr = (struct msghdr){ &clients[i], sizeof(*clients), &parts[i], 1 };
	}
	return "sockets";
}

static unsigned int receive_batch(struct exchange *exchanges)
{
	unsigned int count = 0;
	int got;

	for (int i = 0; i < BATCH; i++)
		parts[i].iov_len = sizeof(struct question);
	got = recvmmsg(udp, messages, BATCH, MSG_WAITFORONE | MSG_TRUNC, NULL);
	if (got < 0 && errno != EINTR)
		die(STATUS_FAILED, "See the kernel log.", "cannot receive: %m");
	for (int i = 0; i < got; i++) {
		if (messages[i].msg_len != sizeof(struct question))
			continue;
		exchanges[count].frame = frames + i * FRAME_SIZE;
		memcpy(&exchanges[count++].question, parts[i].iov_base, sizeof(struct question));
	}
	return count;
}

static void send_batch(const struct exchange *exchanges, unsigned int count)
{
	struct mmsghdr answers[BATCH];

	for (unsigned int i = 0; i < count; i++) {
		size_t frame = (exchanges[i].frame - frames) / FRAME_SIZE;

		parts[frame].iov_len += exchanges[i].whole ? BLOCK_SIZE : 0;
		answers[i] = messages[frame];
	}
	/* One that cannot be sent is lost, as any datagram may be. */
	for (unsigned int done = 0; done < count;) {
		int sent = sendmmsg(udp, answers + done, count - done, 0);

		done += sent > 0 ? sent : 1;
	}
}

const struct transport sockets_transport = { open_socket, receive_batch, send_batch };
