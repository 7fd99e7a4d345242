/* SPDX-License-Identifier: MIT */
/* A queue that knows files by their descriptors alone. Each number is attached once, and stays. */
#pragma once

#include <hitchhike.h>

struct attachments {
	struct hitchhike_queue *queue;
	uint16_t *files; /* for each descriptor: zero, or one more than the queue's number for it */
};

/* As hitchhike_open(). */
int attachments_open(struct attachments *a, int fd, struct hitchhike_options options,
		     struct hitchhike_error *error);
void attachments_close(struct attachments *a);

/* Returns the queue's number for it, or a negative errno. */
int attach(struct attachments *a, int fd);
