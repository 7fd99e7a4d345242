// SPDX-License-Identifier: MIT
/* `udp-blocks serve`: the requests that have arrived are one batch of reads. */
#include <endian.h>
#include <fcntl.h>
#include <hitchhike.h>
#include <inttypes.h>
#include <string.h>

#include "blocks.h"

static struct hitchhike_queue *open_queue(const struct options *o, char *frames)
{
	const struct hitchhike_options options = {
		.backend = o->engine,
		.buffers = frames,
		.buffers_size = FRAMES * FRAME_SIZE,
		.depth = BATCH,
		.merge = BATCH,
	};
	/* Without O_NONBLOCK a FIFO would hang, and with it io_uring would not wait. */
	int fd = open(o->target, O_RDONLY | O_DIRECT | O_NONBLOCK | O_CLOEXEC);
	struct hitchhike_geometry geometry;
	struct hitchhike_error error;
	struct hitchhike_queue *queue;

	if (fd < 0 || fcntl(fd, F_SETFL, O_DIRECT))
		die(STATUS_REFUSED, "Name a drive, or a file on a file system that has O_DIRECT.",
		    "cannot open %s: %m", o->target);
	if (hitchhike_get_geometry(fd, &geometry, &error) || hitchhike_open(&queue, fd, &options, &error))
		die(STATUS_REFUSED, error.remedy, "%s: %s", o->target, error.cause);
	if (geometry.block_size > BLOCK_SIZE)
		die(STATUS_REFUSED, "Use a drive whose blocks fit a packet.",
		    "%s has blocks of %" PRIu64 " bytes", o->target, geometry.block_size);
	return queue;
}

static void read_blocks(struct hitchhike_queue *queue, struct exchange *exchanges, unsigned int count)
{
	struct hitchhike_request requests[BATCH];
	struct hitchhike_completion done[BATCH];

	for (unsigned int i = 0; i < count; i++)
		requests[i] = (struct hitchhike_request){
			le64toh(exchanges[i].question.offset), block_of(&exchanges[i]), BLOCK_SIZE, 0, i,
		};
	hitchhike_read(queue, 0, requests, count);
	while (hitchhike_pending(queue)) {
		int reaped = hitchhike_reap(queue, done, BATCH, BATCH);

		if (reaped < 0)
			die(STATUS_FAILED, "See the kernel log.", "cannot reap: %s", strerror(-reaped));
		for (int i = 0; i < reaped; i++)
			exchanges[done[i].tag].whole = done[i].result == BLOCK_SIZE;
	}
}

void serve_command(const struct options *o)
{
	const struct transport *transport = o->transport == XDP ? &xdp_transport : &sockets_transport;
	char *frames = allocate_pages(FRAMES * FRAME_SIZE, true, "Free some memory.");
	struct hitchhike_queue *queue = open_queue(o, frames);
	const char *mode = transport->open(o, frames);
	struct exchange exchanges[BATCH];

	/* This also says that it is ready. */
	json_begin();
	json_count("version", 1);
	json_text("engine", hitchhike_backend(queue));
	json_text("mode", mode);
	json_end();
	for (;;) {
		unsigned int count = transport->receive(exchanges);

		read_blocks(queue, exchanges, count);
		transport->send(exchanges, count);
	}
}
