// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>

#include "descriptors.h"
#include "journal.h"
#include "report.h"
#include "settings.h"

#define NAME_OF(name) #name,
static const char *const names[COUNTERS + 1] = { EACH_COUNTER(NAME_OF) "batch" };

_Atomic uint64_t counters[COUNTERS], latest_batch;

static atomic_bool said_here[REASONS], *said = said_here;
/* The local socket that standard error was at the start, as under systemd. */
static ino_t journal;
static atomic_int stats = -1;
static pthread_mutex_t stats_lock = PTHREAD_MUTEX_INITIALIZER;

static void note_journal(void)
{
	struct stat status;

	if (!starts_on_a_connection() && !REAL(fstat)(STDERR_FILENO, &status) && S_ISSOCK(status.st_mode))
		journal = status.st_ino;
}

/* Under inetd, and in vsftpd, it is the connection. */
static bool stderr_leads_to_a_peer(void)
{
	struct stat status;

	return !REAL(fstat)(STDERR_FILENO, &status) && S_ISSOCK(status.st_mode) &&
	       status.st_ino != journal;
}

void start_reports(void)
{
	void *shared = mmap(NULL, sizeof(said_here), PROT_READ | PROT_WRITE,
			    MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	const char *path = secure_getenv(STATS_VARIABLE);

	if (shared != MAP_FAILED)
		said = shared;
	note_journal();
	/* Now, since a server may give up the right to open it. */
	if (path)
		keep(REAL(openat)(AT_FDCWD, path, O_RDWR | O_CLOEXEC), &stats);
}

void say_once(enum reason reason, const char *format, ...)
{
	char line[1024] = "hitchhike-bridge: ";
	size_t used = strlen(line);
	va_list arguments;

	if (said[reason] || stderr_leads_to_a_peer() || atomic_exchange(&said[reason], true))
		return;
	va_start(arguments, format);
	vsnprintf(line + used, sizeof(line) - used - 1, format, arguments);
	va_end(arguments);
	strcat(line, "\n");
	REAL(write)(STDERR_FILENO, line, strlen(line));
}

static uint64_t saved_count(const char *text, const char *name)
{
	size_t length = strlen(name);

	for (const char *at = text; (at = strstr(at, name)); at += length)
		if ((at == text || at[-1] == '\n') && at[length] == ' ')
			return strtoull(at + length, NULL, 10);
	return 0;
}

/* Every process of the program adds to the same file. */
static void add_counts(int fd)
{
	char old[2048] = "", new[sizeof(old)];
	size_t used = 0;

	REAL(pread)(fd, old, sizeof(old) - 1, 0);
	for (size_t i = 0; i <= COUNTERS; i++) {
		uint64_t value = saved_count(old, names[i]);

		if (i < COUNTERS)
			value += atomic_exchange(&counters[i], 0);
		else if (latest_batch)
			value = latest_batch;
		used += sprintf(new + used, "%s %" PRIu64 "\n", names[i], value);
	}
	if (pwrite(fd, new, used, 0) < 0 || ftruncate(fd, used))
		say_once(NO_STATS, "cannot write --stats: %m");
}

bool keeps_counts(void)
{
	return stats >= 0;
}

void save_counts(void)
{
	int fd = stats;

	if (fd < 0)
		return;
	pthread_mutex_lock(&stats_lock);
	REAL(fcntl)(fd, F_SETLKW, &(struct flock){ .l_type = F_WRLCK });
	add_counts(fd);
	REAL(fcntl)(fd, F_SETLK, &(struct flock){ .l_type = F_UNLCK });
	pthread_mutex_unlock(&stats_lock);
}

void forget_parents_counts(void)
{
	pthread_mutex_init(&stats_lock, NULL);
	for (size_t i = 0; i < COUNTERS; i++)
		counters[i] = 0;
	latest_batch = 0;
}
