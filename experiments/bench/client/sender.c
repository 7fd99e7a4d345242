// SPDX-License-Identifier: MIT
/*
 * sender linked|transfer|transfer-linked FILE: random blocks of a file to 64 loopback
 * connections, whose other ends it reads too. `linked` is liburing alone.
 */
#define _GNU_SOURCE
#include <err.h>
#include <fcntl.h>
#include <hitchhike.h>
#include <liburing.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define SOCKETS 64
#define ROUNDS 100
#define BLOCK 4096

static _Alignas(BLOCK) char pool[2 * SOCKETS][BLOCK];
static int servers[SOCKETS], clients[SOCKETS];
static uint64_t offsets[SOCKETS];
static struct hitchhike_queue *queue;
static struct io_uring ring;

static void connect_all(void)
{
	struct sockaddr_in address = { AF_INET, 0, { htonl(INADDR_LOOPBACK) } };
	int listener = socket(AF_INET, SOCK_STREAM, 0);
	socklen_t size = sizeof(address);

	if (bind(listener, (struct sockaddr *)&address, size) || listen(listener, 1) ||
	    getsockname(listener, (struct sockaddr *)&address, &size))
		err(1, "cannot listen");
	for (int i = 0; i < SOCKETS; i++) {
		clients[i] = socket(AF_INET, SOCK_STREAM, 0);
		if (connect(clients[i], (struct sockaddr *)&address, size))
			err(1, "cannot connect");
		servers[i] = accept(listener, NULL, NULL);
	}
}

static void open_ring(int fd)
{
	if (io_uring_queue_init(2 * SOCKETS, &ring, IORING_SETUP_SINGLE_ISSUER | IORING_SETUP_DEFER_TASKRUN) ||
	    io_uring_register_buffers(&ring, &(struct iovec){ pool, sizeof(pool) }, 1) ||
	    io_uring_register_files(&ring, &fd, 1) || io_uring_register_ring_fd(&ring) < 0)
		errx(1, "cannot make a ring");
}

static void send_linked(void)
{
	for (int i = 0; i < SOCKETS; i++) {
		struct io_uring_sqe *sqe = io_uring_get_sqe(&ring);

		io_uring_prep_read_fixed(sqe, 0, pool[i], BLOCK, offsets[i], 0);
		sqe->flags = IOSQE_FIXED_FILE | IOSQE_IO_LINK | IOSQE_CQE_SKIP_SUCCESS;
		io_uring_prep_send(io_uring_get_sqe(&ring), servers[i], pool[i], BLOCK, MSG_DONTWAIT);
	}
	do {
		io_uring_submit_and_wait(&ring, SOCKETS);
	} while (io_uring_cq_ready(&ring) < SOCKETS);
	io_uring_cq_advance(&ring, SOCKETS);
}

static void send_transfers(uint32_t flags)
{
	struct hitchhike_transfer transfers[SOCKETS];
	struct hitchhike_completion done[SOCKETS];

	for (int i = 0; i < SOCKETS; i++)
		transfers[i] = (struct hitchhike_transfer){ offsets[i], BLOCK, 0, servers[i], flags };
	if (hitchhike_transfer(queue, transfers, SOCKETS) != SOCKETS ||
	    hitchhike_reap(queue, done, SOCKETS, SOCKETS) != SOCKETS)
		errx(1, "cannot transfer");
}

/* Each word of the file holds its own offset. */
static void receive_all(void)
{
	uint64_t words[BLOCK / 8];

	for (int i = 0; i < SOCKETS; i++)
		if (recv(clients[i], words, BLOCK, MSG_DONTWAIT) != BLOCK || *words != offsets[i])
			errx(1, "a block did not arrive");
}

int main(int argc, char **argv)
{
	const struct hitchhike_options options = {
		.backend = "hitchhike-uring", .buffers = pool, .buffers_size = sizeof(pool),
	};
	int fd = open(argv[argc - 1], O_RDONLY | O_DIRECT);
	uint64_t blocks = lseek(fd, 0, SEEK_END) / BLOCK;
	uint32_t flags = strstr(argv[1], "linked") ? HITCHHIKE_LINK : 0;
	struct hitchhike_error error;

	connect_all();
	if (!strcmp(argv[1], "linked"))
		open_ring(fd);
	else if (hitchhike_open(&queue, fd, &options, &error))
		errx(1, "%s", error.cause);

	for (int round = -2; round < ROUNDS; round++) {
		if (!round)
			hitchhike_window_open();
		for (int i = 0; i < SOCKETS; i++)
			offsets[i] = random() % blocks * BLOCK;
		if (queue)
			send_transfers(flags);
		else
			send_linked();
		receive_all();
	}
	hitchhike_window_close();
}
