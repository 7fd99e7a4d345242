/* SPDX-License-Identifier: MIT */
/* Setting up a ring, alike for every io_uring backend. It is the queue's state. */
#ifndef HITCHHIKE_RING_H
#define HITCHHIKE_RING_H

#include <liburing.h>

#include "backend.h"

int hh_ring_open(struct hitchhike_queue *q, struct hitchhike_error *error);
void hh_ring_close(struct hitchhike_queue *q);
int hh_ring_set_file(struct hitchhike_queue *q, int file, int fd);

#endif
