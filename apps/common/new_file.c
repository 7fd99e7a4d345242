// SPDX-License-Identifier: MIT
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "die.h"
#include "new_file.h"

struct new_file {
	struct new_file *_Atomic next;
	int fd;
	struct stat old; /* what had the name at the start, or zeros */
	char path[PATH_MAX], folder[PATH_MAX], partial[PATH_MAX];
};

static struct new_file *_Atomic open_files;

static bool is_named(int fd, const char *path)
{
	struct stat opened, named;

	return !fstat(fd, &opened) && !lstat(path, &named) && opened.st_dev == named.st_dev &&
	       opened.st_ino == named.st_ino;
}

/* Once a file is published, its partial name may be the next writer's. */
static void remove_partial(const struct new_file *file)
{
	if (is_named(file->fd, file->partial))
		unlink(file->partial);
}

void new_file_abandon_all(void)
{
	for (const struct new_file *file = open_files; file; file = file->next)
		remove_partial(file);
}

static void abandon_and_die(int number)
{
	new_file_abandon_all();
	signal(number, SIG_DFL);
	raise(number);
}

static void catch_signal(int number)
{
	struct sigaction before;

	if (!sigaction(number, NULL, &before) && before.sa_handler == SIG_DFL)
		signal(number, abandon_and_die);
}

static int set_names(struct new_file *file, const char *path)
{
	const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
	int folder_length = name - path;

	if (!*name)
		return slash ? -EISDIR : -ENOENT;
	if (snprintf(file->partial, PATH_MAX, "%.*s.%s.partial", folder_length, path, name) >= PATH_MAX)
		return -ENAMETOOLONG;
	snprintf(file->folder, PATH_MAX, "%.*s.", folder_length, path);
	strcpy(file->path, path);
	return 0;
}

/* Make the partial file and lock it. One that nobody has locked was left by a killed writer. */
static int claim(const char *partial)
{
	for (;;) {
		int fd = open(partial, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666), ret = 0;
		bool ours = fd >= 0;

		if (!ours && errno == EEXIST) {
			fd = open(partial, O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
			if (fd < 0 && (errno == ENOENT || (errno == ELOOP && !unlink(partial))))
				continue;
		}
		if (fd < 0)
			return -errno;
		if (flock(fd, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK) {
			ret = -EBUSY;
		} else if (is_named(fd, partial)) { /* or the lock's last holder has moved it */
			if (ours)
				return fd;
			ret = unlink(partial) ? -errno : 0;
		}
		close(fd);
		if (ret)
			return ret;
	}
}

static int succeed_old(struct new_file *file, bool replace)
{
	const struct stat *old = &file->old;

	if (lstat(file->path, &file->old))
		return errno == ENOENT ? 0 : -errno;
	if (!replace || (!S_ISREG(old->st_mode) && !S_ISLNK(old->st_mode)))
		return -EEXIST;
	if (S_ISLNK(old->st_mode))
		return 0;
	/* Only root may give a file away, and some file systems have no modes. */
	if (fchown(file->fd, old->st_uid, old->st_gid) && errno != EPERM && errno != EINVAL)
		return -errno;
	return fchmod(file->fd, old->st_mode & 0777) && errno != EPERM ? -errno : 0;
}

static _Noreturn void refuse_new_file(const char *path, int code)
{
	if (code == EBUSY)
		die(STATUS_REFUSED, "Wait for it, or stop it.", "another process is writing %s", path);
	if (code == EEXIST)
		die(STATUS_REFUSED, "Remove it, or choose another name.", "%s exists", path);
	die(STATUS_REFUSED, "Check the folder and its permissions.", "cannot create %s: %s", path,
	    strerror(code));
}

struct new_file *new_file_open(const char *path, bool replace)
{
	struct new_file *file = calloc(1, sizeof(*file));
	int ret = file ? set_names(file, path) : -ENOMEM;

	check_destination(path, replace);
	catch_signal(SIGINT);
	catch_signal(SIGTERM);
	catch_signal(SIGHUP);
	if (!ret)
		ret = claim(file->partial);
	if (ret < 0)
		refuse_new_file(path, -ret);
	file->fd = ret;
	file->next = open_files;
	open_files = file;

	ret = succeed_old(file, replace);
	if (ret)
		refuse_new_file(path, -ret);
	return file;
}

int new_file_fd(const struct new_file *file)
{
	return file->fd;
}

static bool is_unchanged(const struct stat *now, const struct stat *old)
{
	return now->st_ino == old->st_ino && now->st_size == old->st_size &&
	       now->st_mtim.tv_sec == old->st_mtim.tv_sec &&
	       now->st_mtim.tv_nsec == old->st_mtim.tv_nsec;
}

void new_file_publish(struct new_file *file)
{
	struct stat now;
	int folder;

	flush_file(file->fd, file->path);
	if (!lstat(file->path, &now) && !is_unchanged(&now, &file->old))
		die(STATUS_REFUSED, "Choose another name.", "another process has written %s meanwhile",
		    file->path);
	if (rename(file->partial, file->path))
		die(STATUS_FAILED, CHECK_THE_DRIVE, "cannot store %s: %m", file->path);
	folder = open(file->folder, O_RDONLY | O_CLOEXEC);
	if (folder >= 0) {
		fsync(folder);
		close(folder);
	}
}

void new_file_close(struct new_file *file)
{
	struct new_file *_Atomic *link = &open_files;

	if (!file)
		return;
	remove_partial(file);
	while (*link != file)
		link = &(*link)->next;
	*link = file->next;
	close(file->fd);
	free(file);
}

void check_destination(const char *path, bool replace)
{
	bool exists = !access(path, F_OK);

	if (exists && !replace)
		die(STATUS_REFUSED, "Choose another name, or add --overwrite to destroy what it holds.",
		    "%s exists", path);
	if (!exists && !strncmp(path, "/dev/", 5) && strncmp(path, "/dev/shm/", 9))
		die(STATUS_REFUSED, "Check the device's name.", "%s does not exist", path);
}

void lock_file(int fd, const char *path)
{
	if (flock(fd, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK)
		refuse_in_use(path);
}

void refuse_in_use(const char *path)
{
	die(STATUS_REFUSED, "Wait for the program that has it, or choose another.", "%s is in use", path);
}

void write_at(int fd, const char *path, const void *data, size_t length, uint64_t offset)
{
	for (size_t done = 0; done < length;) {
		ssize_t written = pwrite(fd, (const char *)data + done, length - done, offset + done);

		if (written <= 0)
			fail_transfer(path, "write", offset + done, written ? -errno : 0);
		done += written;
	}
}

void flush_file(int fd, const char *path)
{
	if (fsync(fd))
		die(STATUS_FAILED, CHECK_THE_DRIVE, "%s: flush failed: %m", path);
	posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
}

void fail_transfer(const char *path, const char *verb, uint64_t offset, int64_t result)
{
	die(STATUS_FAILED, CHECK_THE_DRIVE, "%s: the %s at offset %" PRIu64 " failed: %s", path, verb,
	    offset, result < 0 ? strerror(-result) : "too few bytes were transferred");
}
