/* SPDX-License-Identifier: MIT */
/*
 * A file that takes its name whole or not at all, by one writer at a time.
 *
 * It is written as .NAME.partial in the same folder, and locked meanwhile, as in
 * hitchhike/model/files.py. SIGINT, SIGTERM and SIGHUP remove it, unless the
 * program handles them itself. After SIGKILL, the next writer of the name does.
 *
 * For one thread. What fails here ends the program, with a message that names the file.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define CHECK_THE_DRIVE "Check the drive, its free space and the kernel log."

struct new_file;

/* A link is replaced, not followed. A regular file hands on its mode and owner. */
struct new_file *new_file_open(const char *path, bool replace);

/* Open for reading and writing, and under an exclusive flock() until it is closed. */
int new_file_fd(const struct new_file *file);

/* Sync it and give it its name, unless someone has written to that name meanwhile. */
void new_file_publish(struct new_file *file);

/* Removes a file that was not published. NULL is allowed. */
void new_file_close(struct new_file *file);

/* Remove every file that was not published, on the way to _exit(). */
void new_file_abandon_all(void);

/* The rest serve a device that is written in place, too. */

/* Refuse a path that exists unless it may be replaced, and a device's name that does not. */
void check_destination(const char *path, bool replace);
/* Take an exclusive flock(), or refuse a file that someone else has locked. */
void lock_file(int fd, const char *path);
__attribute__((noreturn)) void refuse_in_use(const char *path);

void write_at(int fd, const char *path, const void *data, size_t length, uint64_t offset);
/* Make it durable and drop its cached pages, which would make the first direct reads dearer. */
void flush_file(int fd, const char *path);
/* For a "read" or "write" that gave too few bytes, or a negative errno. */
__attribute__((noreturn))
void fail_transfer(const char *path, const char *verb, uint64_t offset, int64_t result);
