// SPDX-License-Identifier: MIT
/*
 * The fast path needs O_DIRECT, which must not be set on a file that the program still reads.
 * Opening it again costs a tenth of a small request, and a cache of such twins would need a
 * descriptor for each of millions of files. But most servers close a file as soon as
 * sendfile() returns. So we adopt it at that moment, and open a twin only of one that stays open.
 *
 * Closing any descriptor of a file drops the process's fcntl() locks on it. Ours are closed
 * no sooner than the program's own, so only a lock that is taken after that is at risk.
 */
#include <linux/magic.h>
#include <pthread.h>
#include <string.h>
#include <sys/vfs.h>

#include "report.h"
#include "settings.h"
#include "sources.h"
#include "spares.h"

#define VERDICTS 4096
#define MOST_LOCKED 64
#define KEPT_FLAGS O_NOATIME

struct source {
	struct file_id id;
	int fd;		   /* the program's, or -1 once that is really closed */
	atomic_int direct; /* or -1. It may be fd itself */
	bool decided;	   /* on direct */
	bool orphan;	   /* the program has closed it */
	unsigned int borrowers;
};

__thread struct glance last_glance = { -1 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct spares spares;
/* Hashes of folders, with the verdict in the lowest bit. */
static _Atomic uint64_t verdicts[VERDICTS];
static _Atomic dev_t good_device;
static struct file_id locked[MOST_LOCKED];
static size_t locked_count; /* more than fit: all files are left alone */
static atomic_bool locked_by_alias;

static bool is_same(struct file_id one, struct file_id other)
{
	return one.device == other.device && one.inode == other.inode;
}

static struct file_id id_in(const struct stat *status)
{
	return (struct file_id){ status->st_dev, status->st_ino };
}

static bool leads_to(int fd, struct file_id id)
{
	struct stat status;

	return !REAL(fstat)(fd, &status) && is_same(id, id_in(&status));
}

static char *link_of(int fd, char path[32])
{
	sprintf(path, "/proc/thread-self/fd/%d", fd);
	return path;
}

static bool path_is_within(int fd)
{
	char link[32], path[PATH_MAX];
	ssize_t length = readlink(link_of(fd, link), path, settings.files_length);

	if (length < 0 && errno == ENOENT)
		say_once(NO_PROC, "without /proc, only files that are opened as %s... are bridged",
			 settings.files);
	return (size_t)length == settings.files_length && !memcmp(path, settings.files, length);
}

bool is_within(int fd)
{
	struct descriptor *d = &descriptors[fd];
	uint64_t folder = d->folder & ~UINT64_C(1), verdict;

	if (d->kind != OPENED)
		return d->kind == WITHIN;
	verdict = verdicts[folder / 2 % VERDICTS];
	if (!folder || (verdict & ~UINT64_C(1)) != folder) {
		verdict = folder | path_is_within(fd);
		verdicts[folder / 2 % VERDICTS] = verdict;
	}
	d->kind = verdict & 1 ? WITHIN : WITHOUT;
	return verdict & 1;
}

static bool lies_within(int fd)
{
	return kind_of(fd) >= OPENED ? is_within(fd) : path_is_within(fd);
}

static bool is_on_a_drive(int fd, dev_t device)
{
	struct statfs system;

	if (device == good_device)
		return true;
	if (fstatfs(fd, &system))
		return false;
	if (system.f_type == TMPFS_MAGIC || system.f_type == RAMFS_MAGIC) {
		say_once(IN_MEMORY, "some files in %s are in memory, and are not bridged", settings.files);
		return false;
	}
	good_device = device;
	return true;
}

static bool was_locked(struct file_id id)
{
	for (size_t i = 0; i < locked_count; i++)
		if (locked_count > MOST_LOCKED || is_same(locked[i], id))
			return true;
	return false;
}

static struct source *make_source(int fd, struct file_id id)
{
	struct source *source = take_spare(&spares, sizeof(*source));

	if (source)
		*source = (struct source){ id, fd, -1 };
	descriptors[fd].source = source;
	return source;
}

static inline void note_glance(int fd, const struct stat *status)
{
	last_glance = (struct glance){
		fd, descriptors[fd].opened, id_in(status), status->st_mode, status->st_size,
	};
}

/* A server has just asked for the size that it announces, so we need not ask again. */
EXPORTED int fstat(int fd, struct stat *status)
{
	int ret = REAL(fstat)(fd, status);

	if (!ret && kind_of(fd) >= OPENED && thread_uses_epoll && !inside)
		note_glance(fd, status);
	return ret;
}

EXPORTED int fstat64(int fd, struct stat64 *status)
{
	return fstat(fd, (struct stat *)status);
}

/* Returns NULL if that fails. */
static const struct glance *glance_at(int fd, uint64_t end)
{
	const struct descriptor *d = &descriptors[fd];
	struct glance *glance = &last_glance;
	bool will_do = glance->fd == fd && glance->opened == d->opened && end <= glance->size;
	struct stat status;

	if (!will_do) {
		if (REAL(fstat)(fd, &status))
			return NULL;
		note_glance(fd, &status);
	}
	glance->fd = -1;
	return glance;
}

struct source *borrow_source(int fd, uint64_t end, uint64_t *size)
{
	struct descriptor *d = &descriptors[fd];
	const struct glance *file = glance_at(fd, end);
	struct source *source = NULL;

	/* A program may refill a file that it can write, as soon as sendfile() returns. */
	if (d->flags & (O_ACCMODE | O_PATH) || fd >= descriptor_limit || !file ||
	    !S_ISREG(file->mode) || !is_on_a_drive(fd, file->id.device))
		return NULL;
	*size = file->size;

	pthread_mutex_lock(&lock);
	if (!was_locked(file->id))
		source = d->source ? d->source : make_source(fd, file->id);
	/* Otherwise it was closed and opened in ways that we do not see. */
	if (source && is_same(source->id, file->id))
		source->borrowers++;
	else
		source = NULL;
	pthread_mutex_unlock(&lock);
	return source;
}

static void free_source(struct source *source)
{
	if (source->direct != source->fd)
		close_ours(source->direct);
	if (source->orphan)
		close_ours(source->fd);
	keep_spare(&spares, source);
}

void return_source(struct source *source)
{
	pthread_mutex_lock(&lock);
	if (!--source->borrowers && source->orphan)
		free_source(source);
	pthread_mutex_unlock(&lock);
}

static void say_not_direct(void)
{
	say_once(NO_DIRECT, "some files in %s are read one by one: cannot have them with O_DIRECT: %m",
		 settings.files);
}

static void open_twin(struct source *source)
{
	int flags = O_RDONLY | O_DIRECT | O_CLOEXEC | (descriptors[source->fd].flags & KEPT_FLAGS);
	char link[32];
	int twin = REAL(openat)(AT_FDCWD, link_of(source->fd, link), flags);

	if (twin < 0) {
		say_not_direct();
	} else if (twin >= descriptor_limit || !leads_to(twin, source->id)) {
		REAL(close)(twin);
	} else {
		keep(twin, &source->direct);
		COUNT(files_reopened);
	}
}

int direct_descriptor(struct source *source)
{
	if (source->direct < 0) {
		pthread_mutex_lock(&lock);
		if (!source->decided)
			open_twin(source);
		source->decided = true;
		pthread_mutex_unlock(&lock);
	}
	return source->direct;
}

int any_descriptor(struct source *source)
{
	int fd = direct_descriptor(source);

	if (fd >= 0)
		return fd;
	return leads_to(source->fd, source->id) ? source->fd : -1;
}

static void adopt(struct source *source)
{
	int fd = source->fd;

	reserve(fd, NULL);
	if (source->decided || !is_private(&descriptors[fd]))
		return;
	source->decided = true;
	if (REAL(fcntl)(fd, F_SETFL, O_DIRECT | (descriptors[fd].flags & KEPT_FLAGS))) {
		say_not_direct();
		return;
	}
	source->direct = fd;
	COUNT(files_adopted);
}

bool take_over(int fd)
{
	struct source *source;
	bool stays = false;

	pthread_mutex_lock(&lock);
	source = atomic_exchange(&descriptors[fd].source, NULL);
	forget(fd);
	if (source && !source->borrowers) {
		free_source(source);
	} else if (source) {
		source->orphan = true;
		stays = source->direct < 0;
		if (stays)
			adopt(source);
		else
			source->fd = -1;
	}
	pthread_mutex_unlock(&lock);
	return stays;
}

void drop_source(int fd)
{
	struct source *source;

	pthread_mutex_lock(&lock);
	source = atomic_exchange(&descriptors[fd].source, NULL);
	if (source)
		free_source(source);
	pthread_mutex_unlock(&lock);
}

bool note_lock(int fd, struct file_id *id)
{
	struct stat status;
	bool news;

	if (REAL(fstat)(fd, &status))
		return false;
	if (!lies_within(fd)) {
		if (S_ISREG(status.st_mode) && status.st_nlink > 1)
			locked_by_alias = true;
		return false;
	}
	*id = id_in(&status);
	pthread_mutex_lock(&lock);
	news = !was_locked(*id);
	if (news)
		say_once(LOCKED, "files in %s that the program locks are not bridged", settings.files);
	if (news && locked_count++ < MOST_LOCKED)
		locked[locked_count - 1] = *id;
	pthread_mutex_unlock(&lock);
	return news;
}

void drop_all_sources(void)
{
	bool may_be_locked;

	pthread_mutex_lock(&lock);
	may_be_locked = locked_by_alias || locked_count > MOST_LOCKED;
	pthread_mutex_unlock(&lock);
	for (unsigned int fd = 0; !may_be_locked && fd <= highest_descriptor; fd++)
		drop_source(fd);
}

void leave_alone(struct file_id id)
{
	for (unsigned int fd = 0; fd <= highest_descriptor; fd++) {
		bool same;

		pthread_mutex_lock(&lock);
		same = descriptors[fd].source && is_same(descriptors[fd].source->id, id);
		pthread_mutex_unlock(&lock);
		if (same)
			drop_source(fd);
	}
}

void lock_sources(void)
{
	pthread_mutex_lock(&lock);
}

void unlock_sources(void)
{
	pthread_mutex_unlock(&lock);
}
