/* SPDX-License-Identifier: MIT */
/* --all: each read, send and receive goes through a ring by itself, as ChainIO has it. */
#pragma once

#include <stdbool.h>
#include <sys/uio.h>

/* Whether this thread has a ring, and fd is a file of --files or a socket that we serve. */
bool ring_takes(int fd);

/* As the C library's. An offset of -1 is the file's position. */
ssize_t ring_read(int fd, void *buffer, size_t size, off_t offset);
ssize_t ring_receive(int fd, void *buffer, size_t size, int flags);
ssize_t ring_send(int fd, const struct iovec *parts, size_t count, int flags);

void forget_parents_ring(void);
