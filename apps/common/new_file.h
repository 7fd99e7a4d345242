/* SPDX-License-Identifier: MIT */
/*
 * A file that takes its name whole or not at all, by one writer at a time.
 *
 * It is written as .NAME.partial in the same folder, and locked meanwhile, as in
 * hitchhike/model/files.py. SIGINT, SIGTERM and SIGHUP remove it, unless the
 * program handles them itself. After SIGKILL, the next writer of the name does.
 *
 * For one thread. Calls that can fail return zero or a negative errno.
 */
#ifndef NEW_FILE_H
#define NEW_FILE_H

#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

struct new_file;

/*
 * -EBUSY: another process is writing path. -EEXIST: the name is taken, and either
 * replace is false or it is neither a regular file nor a link. A link is replaced,
 * not followed. A regular file hands on its mode and owner.
 */
int new_file_open(struct new_file **file, const char *path, bool replace);

/* Open for reading and writing, and under an exclusive flock() until it is closed. */
int new_file_fd(const struct new_file *file);

/* Sync it and give it its name. -EEXIST: someone has written to that name meanwhile. */
int new_file_publish(struct new_file *file);

/* Removes a file that was not published. NULL is allowed. */
void new_file_close(struct new_file *file);

/* Remove every file that was not published, on the way to _exit(). */
void new_file_abandon_all(void);

#ifdef __cplusplus
}
#endif

#endif
