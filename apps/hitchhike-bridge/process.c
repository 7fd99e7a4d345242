// SPDX-License-Identifier: MIT
/* The start of the library, and the calls that make, replace or end a process. */
#include "everything.h"
#include "joining.h"
#include "lane.h"
#include "report.h"
#include "settings.h"
#include "sources.h"

/* Of the process whose lanes and counts these are. */
static pid_t process;
/* A signal handler may fork while its thread holds a lock. */
static __thread bool forks_outside;

/* A child may write to any socket that it inherits, so we queue for those no more. */
static void before_fork(void)
{
	forks++;
	forks_outside = !inside;
	if (!forks_outside)
		return;
	go_inside();
	hold_lanes();
	lock_sources();
}

static void after_fork_in_parent(void)
{
	/* Another thread may have accepted one meanwhile. */
	forks++;
	if (!forks_outside)
		return;
	unlock_sources();
	let_lanes_go();
	go_outside();
}

static void after_fork_in_child(void)
{
	forks++;
	if (!forks_outside)
		return;
	process = getpid();
	unlock_sources();
	forget_parents_lanes();
	forget_parents_watchdog();
	forget_parents_parties();
	forget_parents_ring();
	forget_parents_counts();
	go_outside();
}

/* Send all that is queued, and queue no more for the sockets that are open. */
static __attribute__((destructor)) void finish(void)
{
	if (inside)
		return;
	forks++;
	/* With nothing to do it makes no system call, which the program's filter might forbid. */
	if ((!lanes && !keeps_counts()) || process != getpid())
		return;
	go_inside();
	hold_lanes();
	let_lanes_go();
	save_counts();
	go_outside();
}

static __attribute__((constructor)) void start(void)
{
	int saved = errno;

	find_real();
	if (read_settings() && !pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child)) {
		process = getpid();
		at_quick_exit(finish);
		start_reports();
		settings.active = true;
	}
	errno = saved;
}

EXPORTED void _exit(int status)
{
	finish();
	REAL(_exit)(status);
	__builtin_unreachable();
}

EXPORTED void _Exit(int status)
{
	_exit(status);
}

/* What allocates or frees is done here: an allocator may hold its locks around our handlers. */
EXPORTED pid_t fork(void)
{
	pid_t child;

	finish();
	child = REAL(fork)();
	if (!child && !inside && !in_handler) {
		go_inside();
		free_parents_lanes();
		go_outside();
	}
	return child;
}

/* Its child would change our tables as it closes descriptors. */
EXPORTED pid_t vfork(void)
{
	return fork();
}

static int after_spawn(int result)
{
	forks++;
	return result;
}

EXPORTED int posix_spawn(pid_t *child, const char *path, const posix_spawn_file_actions_t *actions,
			 const posix_spawnattr_t *attributes, char *const words[],
			 char *const environment[])
{
	finish();
	return after_spawn(REAL(posix_spawn)(child, path, actions, attributes, words, environment));
}

EXPORTED int posix_spawnp(pid_t *child, const char *name, const posix_spawn_file_actions_t *actions,
			  const posix_spawnattr_t *attributes, char *const words[],
			  char *const environment[])
{
	finish();
	return after_spawn(REAL(posix_spawnp)(child, name, actions, attributes, words, environment));
}

EXPORTED int system(const char *command)
{
	finish();
	return after_spawn(REAL(system)(command));
}

EXPORTED FILE *popen(const char *command, const char *mode)
{
	FILE *pipe;

	finish();
	pipe = REAL(popen)(command, mode);
	after_spawn(0);
	return pipe;
}

/* The C library's own calls from one exec to another do not pass through us. */

EXPORTED int execve(const char *path, char *const words[], char *const environment[])
{
	finish();
	return REAL(execve)(path, words, environment);
}

EXPORTED int execvpe(const char *name, char *const words[], char *const environment[])
{
	finish();
	return REAL(execvpe)(name, words, environment);
}

EXPORTED int execveat(int folder, const char *path, char *const words[], char *const environment[],
		      int flags)
{
	finish();
	return REAL(execveat)(folder, path, words, environment, flags);
}

EXPORTED int fexecve(int fd, char *const words[], char *const environment[])
{
	finish();
	return REAL(fexecve)(fd, words, environment);
}

EXPORTED int execv(const char *path, char *const words[])
{
	return execve(path, words, environ);
}

EXPORTED int execvp(const char *name, char *const words[])
{
	return execvpe(name, words, environ);
}

static size_t count_words(va_list rest)
{
	size_t count = 0;
	va_list copy;

	va_copy(copy, rest);
	while (va_arg(copy, char *))
		count++;
	va_end(copy);
	return count;
}

static int exec_list(__typeof__(execve) exec, const char *path, const char *first, va_list rest,
		     bool has_environment)
{
	size_t count = count_words(rest);
	char *words[count + 2];

	words[0] = (char *)first;
	for (size_t i = 1; i <= count + 1; i++)
		words[i] = va_arg(rest, char *);
	return exec(path, words, has_environment ? va_arg(rest, char **) : environ);
}

#define DEFINE_EXEC_LIST(name, exec, has_environment)                          \
	EXPORTED int name(const char *path, const char *first, ...)            \
	{                                                                      \
		va_list rest;                                                  \
		int result;                                                    \
                                                                               \
		va_start(rest, first);                                         \
		result = exec_list(exec, path, first, rest, has_environment);  \
		va_end(rest);                                                  \
		return result;                                                 \
	}

DEFINE_EXEC_LIST(execl, execve, false)
DEFINE_EXEC_LIST(execle, execve, true)
DEFINE_EXEC_LIST(execlp, execvpe, false)
