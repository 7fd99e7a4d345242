/* SPDX-License-Identifier: MIT */
/* The files that queued bytes are to be read from. Call these inside. */
#pragma once

#include <sys/stat.h>

#include "descriptors.h"

struct source;

struct file_id {
	dev_t device;
	ino_t inode;
};

/* What this thread's last fstat() said, until it waits for events. Its descriptor is then -1. */
extern __attribute__((visibility("hidden"))) __thread struct glance {
	int fd;
	unsigned int opened;
	struct file_id id;
	mode_t mode;
	uint64_t size;
} last_glance;

/* Whether a descriptor that we saw opened is of a file within --files. */
bool is_within(int fd);

/* Returns NULL if the file is to be left alone. Else size is its size, or at least `end`. */
struct source *borrow_source(int fd, uint64_t end, uint64_t *size);
void return_source(struct source *source);

/* A descriptor of it that has O_DIRECT, or -1. The answer never changes while it is borrowed. */
int direct_descriptor(struct source *source);
/* That, or else the program's own. -1 if there is none. */
int any_descriptor(struct source *source);

/* The program closes fd. Returns true if it stays open as ours, and else forgets it. */
bool take_over(int fd);
/* Forget fd. Nothing may have borrowed it. */
void drop_source(int fd);

/* The program is about to lock a file. Returns whether it is one that we may have open. */
bool note_lock(int fd, struct file_id *id);
/* Close our descriptors of all files, unless one may bear a lock. None may be borrowed. */
void drop_all_sources(void);
/* Close our descriptors of that file. Nothing may have borrowed it. */
void leave_alone(struct file_id id);

/* Around fork(). */
void lock_sources(void);
void unlock_sources(void);
