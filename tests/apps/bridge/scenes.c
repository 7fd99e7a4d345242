// SPDX-License-Identifier: MIT
/* scenes FOLDER SEED SCENE...: a program to run under the bridge. */
#include <dirent.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <linux/sock_diag.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <time.h>

#include "server.h"

#define LINKS 8
#define THREADS 3

static unsigned int seed;
static __thread unsigned int dice;
static int kept_open[FILES];

static size_t below(size_t limit)
{
	return rand_r(&dice) % limit;
}

static int open_descriptors(void)
{
	DIR *folder = opendir("/proc/self/fd");
	int count = 0;

	while (readdir(folder))
		count++;
	closedir(folder);
	return count;
}

static void send_from_position(struct link *link, int file, size_t from, size_t size)
{
	size_t left = from < sizes[file] ? sizes[file] - from : 0, sent;
	int fd = open(paths[file], O_RDONLY);
	char byte;

	EQUAL(lseek(fd, from, SEEK_SET), from);
	sent = note(link, sendfile(link->socket, fd, NULL, size), file, from, size < left ? size : left);
	EQUAL(lseek(fd, 0, SEEK_CUR), from + sent);
	/* The file is still the program's, to read as it likes. */
	CHECK(pread(fd, &byte, 1, 0) == 1 && byte == byte_of(file, 0));
	close(fd);
}

static void splice_text(struct link *link, size_t from, size_t size)
{
	int ends[2];

	CHECK(!pipe(ends));
	EQUAL(write(ends[1], text + from, size), size);
	note(link, splice(ends[0], NULL, link->socket, NULL, size, SPLICE_F_NONBLOCK), TEXT, from, size);
	close(ends[0]);
	close(ends[1]);
}

static void any_call(struct link *link)
{
	size_t from = below(1000), size = 1 + below(below(5) ? 600 : 30000), cut = below(size);
	struct iovec parts[] = { { text + from, cut }, { NULL, 0 }, { text + from + cut, size - cut } };
	struct msghdr message = { .msg_iov = parts, .msg_iovlen = COUNT_OF(parts) };
	int file = below(FILES);
	size_t offset = below(2) ? 0 : below(sizes[file] + 10), length = 1 + below(below(8) ? 50000 : 400000);

	switch (below(12)) {
	case 0:
		say(link, from, size);
		break;
	case 1:
		note(link, writev(link->socket, parts, COUNT_OF(parts)), TEXT, from, size);
		break;
	case 2:
		note(link, send(link->socket, text + from, size, below(4) ? 0 : MSG_EOR), TEXT, from, size);
		break;
	case 3:
		note(link, sendmsg(link->socket, &message, MSG_NOSIGNAL), TEXT, from, size);
		break;
	case 4:
		if (below(4))
			send_from_position(link, file, offset, length);
		else
			splice_text(link, from, size % 4000 + 1);
		break;
	case 5:
	case 6:
		send_open_file(link, kept_open[file], file, offset, length);
		break;
	default:
		send_file(link, file, offset, length);
	}
}

static void replace(struct link *link)
{
	if (below(2)) {
		EQUAL(shutdown(link->socket, SHUT_WR), 0);
		deliver_to_the_end(link, -1);
		close_link(link);
	} else {
		finish(link);
	}
	connect_link(link, below(2) ? 0 : 4096);
}

static void *mix_with(void *stream)
{
	struct link links[LINKS];

	dice = 100 * seed + (uintptr_t)stream;
	start_serving();
	for (int i = 0; i < LINKS; i++)
		connect_link(&links[i], i % 2 ? 4096 : 0);
	for (int calls = 0; calls < 400;) {
		struct link *link = &links[below(LINKS)];

		if (!below(12))
			turn(0);
		if (!below(4))
			receive(&links[below(LINKS)]);
		if (!below(200))
			replace(link);
		if (!link->full) {
			any_call(link);
			calls++;
		}
	}
	/* Each that was told that it is full must get its event. */
	for (int i = 0; i < LINKS; i++) {
		while (!receive(&links[i]) || links[i].full)
			turn(1);
		finish(&links[i]);
	}
	close(listener);
	close(epoll);
	return NULL;
}

static void mix_in_threads(uintptr_t count)
{
	pthread_t threads[THREADS];
	int before = open_descriptors();

	for (int file = 0; file < FILES; file++)
		kept_open[file] = open(paths[file], O_RDONLY);
	for (uintptr_t i = 0; i < count; i++)
		CHECK(!pthread_create(&threads[i], NULL, mix_with, (void *)i));
	for (uintptr_t i = 0; i < count; i++)
		CHECK(!pthread_join(threads[i], NULL));
	for (int file = 0; file < FILES; file++)
		close(kept_open[file]);
	EQUAL(open_descriptors(), before);
}

static void mix(void)
{
	mix_in_threads(1);
}

static void threads(void)
{
	mix_in_threads(THREADS);
}

/* Fault 2. These hold only under the bridge. */

/* Returns false if the watchdog was quicker than the truncate, so that all arrived. */
static bool fail_on(const char *path, size_t truncated_to, bool by_sleeping)
{
	struct link link, other;
	int fd = open(path, O_RDONLY);

	connect_link(&link, 0);
	connect_link(&other, 0);
	send_file(&link, 1, 0, 3000);
	deliver(&link);
	turn(0);
	say(&link, 0, 100);
	EQUAL(send_open_file(&link, fd, 3, 0, 40000), 40000);
	if (send(link.socket, text, 100, MSG_NOSIGNAL) == 100)
		expect(&link, TEXT, 0, 100);
	close(fd);
	send_file(&other, 3, 0, 40000);
	CHECK(!truncated_to || !truncate(path, truncated_to));
	while (by_sleeping && !receive(&link))
		usleep(10000);
	while (!receive(&link))
		turn(1);
	finish(&other);
	if (!link.ending) {
		finish(&link);
		return false;
	}

	CHECK(link.ending == ECONNRESET && link.arrived <= 3100);
	CHECK(send(link.socket, "", 1, MSG_NOSIGNAL) < 0 && (errno == EPIPE || errno == ECONNRESET));
	close_link(&link);
	drop_peer(&link);
	return true;
}

static void truncating(void)
{
	char path[300];

	snprintf(path, sizeof(path), "%s.copy", paths[3]);
	for (int by_sleeping = 0; by_sleeping < 2; by_sleeping++) {
		do {
			make_file(path, 3, sizes[3]);
		} while (!fail_on(path, 39999, by_sleeping));
	}
}

/* The test has made a file that the drive fails to read. */
static void unreadable(void)
{
	char path[300];

	snprintf(path, sizeof(path), "%s.bad", paths[3]);
	CHECK(fail_on(path, 0, false));
	CHECK(fail_on(path, 0, true));
}

/* Fault 3 */

static void fill_up(struct link *link)
{
	for (size_t from = 0; !link->full; from = (from + 12345) % 400000)
		send_file(link, 4, from, 200000);
}

/* With this a socket takes far less than its buffer has room for, so that bytes stay queued. */
static void connect_to_stall(struct link *link)
{
	connect_link(link, 0);
	CHECK(!setsockopt(link->socket, SOL_TCP, TCP_NOTSENT_LOWAT, &(int){ 1 }, sizeof(int)));
}

static void stalling(void)
{
	static struct link stalled[24];
	struct link link, resetter;

	for (size_t i = 0; i < COUNT_OF(stalled); i++)
		connect_to_stall(&stalled[i]);
	connect_link(&link, 0);
	connect_link(&resetter, 4096);
	for (int round = 0; round < 6; round++) {
		for (size_t i = 0; i < COUNT_OF(stalled); i++) {
			fill_up(&stalled[i]);
			CHECK(stalled[i].taken < 1 << 20);
		}
		send_file(&link, 3, round, 40000);
		deliver(&link);
	}

	fill_up(&resetter);
	drop_peer(&resetter);
	while (send(resetter.socket, "", 1, MSG_NOSIGNAL) > 0 || errno == EAGAIN)
		turn(1);
	close_link(&resetter);

	/* This must send it all, and must not take such a peer for a dead one. */
	close(dup(stalled[0].socket));
	for (size_t i = 0; i < COUNT_OF(stalled); i++) {
		while (!receive(&stalled[i]) || stalled[i].full)
			turn(1);
		finish(&stalled[i]);
	}
	finish(&link);
}

/* Fault 4 */

static void stall(struct link *link)
{
	connect_to_stall(link);
	do {
		fill_up(link);
	} while (turn(300));
}

static void queue_an_answer(struct link *link)
{
	connect_link(link, 0);
	turn(0);
	send_file(link, 1, 0, 3000);
	say(link, 0, 10);
	send_file(link, 3, 1, 20000);
}

static void reusing(void)
{
	struct link first, second;
	int number, file;

	queue_an_answer(&first);
	queue_an_answer(&second);
	number = first.socket;
	close_link(&first);
	CHECK(close(number) < 0 && errno == EBADF);
	EQUAL(dup2(second.socket, number), number);
	close(second.socket);
	second.socket = number;
	say(&second, 5, 50);
	deliver_to_the_end(&first, -1);
	finish(&second);

	/* Its event must not come, though the bridge still has it open. */
	queue_an_answer(&first);
	close_link(&first);
	EQUAL(shutdown(first.peer, SHUT_WR), 0);
	deliver_to_the_end(&first, -1);

	connect_link(&first, 0);
	file = open(paths[3], O_RDONLY);
	send_open_file(&first, file, 3, 0, 5000);
	close(file);
	number = open(paths[4], O_RDONLY);
	EQUAL(dup2(number, file), file);
	send_file(&first, 4, 0, 5000);
	finish(&first);
	close(number);
	close(file);
}

static void copying(void)
{
	struct link link;
	FILE *stream;
	int copy;

	queue_an_answer(&link);
	copy = fcntl(link.socket, F_DUPFD, 0);
	note(&link, write(copy, text, 7), TEXT, 0, 7);
	send_file(&link, 2, 0, 4096);
	note(&link, write(copy, text, 9), TEXT, 0, 9);
	close(copy);
	finish(&link);

	queue_an_answer(&link);
	note(&link, dprintf(link.socket, "%c", *text), TEXT, 0, 1);
	send_file(&link, 2, 0, 4096);
	stream = fdopen(link.socket, "w");
	note(&link, fwrite(text, 1, 30, stream), TEXT, 0, 30);
	CHECK(!fclose(stream));
	link.socket = -1;
	deliver_to_the_end(&link, -1);
}

/* As a program does that trusts no descriptor which it has not opened. */
static void sweeping(void)
{
	struct link link;
	int null = open("/dev/null", O_RDONLY), ours[] = { epoll, listener, null, 0, 0 };

	for (int by_dup2 = 0; by_dup2 < 2; by_dup2++) {
		queue_an_answer(&link);
		ours[3] = link.socket;
		ours[4] = link.peer;
		for (int fd = 4; fd < 40; fd++) {
			bool known = false;

			for (size_t i = 0; i < COUNT_OF(ours); i++)
				known |= fd == ours[i];
			if (!known && by_dup2)
				EQUAL(dup2(null, fd), fd);
			if (!known)
				close_range(fd, fd, 0);
		}
		send_file(&link, 3, 0, 10000);
		finish(&link);
	}
	close(null);
}

static void await_success(pid_t child)
{
	int status;

	CHECK(waitpid(child, &status, 0) == child && !status);
}

static void forking(void)
{
	struct link link, own;
	pid_t child;

	queue_an_answer(&link);
	child = fork();
	if (!child) {
		say(&link, 3, 30);
		start_serving();
		queue_an_answer(&own);
		finish(&own);
		_exit(0);
	}
	await_success(child);
	expect(&link, TEXT, 3, 30);
	send_file(&link, 2, 0, 4096);
	finish(&link);
}

static void spawning(void)
{
	char command[64];
	struct link link;

	queue_an_answer(&link);
	sprintf(command, "printf '\\%o' >&0", (unsigned char)*text);
	posix_spawn_file_actions_t actions;
	pid_t child;

	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, link.socket, 0);
	/* Without the bridge, whose sanitizers the shell would lack. */
	CHECK(!posix_spawn(&child, "/bin/sh", &actions, NULL, (char *[]){ "sh", "-c", command, NULL },
			   (char *[]){ NULL }));
	posix_spawn_file_actions_destroy(&actions);
	await_success(child);
	expect(&link, TEXT, 0, 1);
	finish(&link);
}

static void *answer_and_end(void *link)
{
	start_serving();
	queue_an_answer(link);
	return NULL;
}

/* The server is a child, which ends in each way straight after its last call. */
static void leaving(void)
{
	for (int way = 0; way < 4; way++) {
		struct link link = { .peer = socket(AF_INET, SOCK_STREAM, 0) };
		struct sockaddr_in address;
		socklen_t size = sizeof(address);
		pid_t child = fork();

		if (!child) {
			link.socket = accept4(listener, NULL, NULL, SOCK_NONBLOCK);
			start_serving();
			watch(&link);
			send_file(&link, 3, 1, 30000);
			say(&link, 0, 10);
			if (way == 3)
				close(link.socket);
			if (way == 1)
				_exit(0);
			if (way == 2)
				execle("/bin/true", "true", NULL, (char *[]){ NULL });
			free(link.expected);
			exit(0);
		}
		expect(&link, 3, 1, 30000);
		expect(&link, TEXT, 0, 10);
		CHECK(!getsockname(listener, (struct sockaddr *)&address, &size));
		CHECK(!connect(link.peer, (struct sockaddr *)&address, size));
		await_success(child);
		deliver_to_the_end(&link, -1);
	}
}

static void *go_on_with(void *link)
{
	say(link, 0, 2000);
	send_file(link, 3, 0, 30000);
	close_link(link);
	return NULL;
}

static void handing_over(void)
{
	struct link link;
	pthread_t thread;

	queue_an_answer(&link);
	CHECK(!pthread_create(&thread, NULL, go_on_with, &link) && !pthread_join(thread, NULL));
	deliver_to_the_end(&link, -1);

	CHECK(!pthread_create(&thread, NULL, answer_and_end, &link) && !pthread_join(thread, NULL));
	finish(&link);
}

static void sleeping(void)
{
	struct link link;

	for (int submitted = 0; submitted < 2; submitted++) {
		queue_an_answer(&link);
		if (submitted)
			turn(0);
		close_link(&link);
		while (receive(&link), !link.ending)
			CHECK(!syscall(SYS_nanosleep, &(struct timespec){ 0, 5000000 }, NULL));
		deliver_to_the_end(&link, -1);
	}

	queue_an_answer(&link);
	while (!receive(&link))
		EQUAL(poll(&(struct pollfd){ link.peer, POLLIN, 0 }, 1, -1), 1);
	finish(&link);
}

/* The bridge may have tried rings that it could not use, and the kernel frees those later. */
static void idling(void)
{
	struct link link;

	queue_an_answer(&link);
	finish(&link);
	EQUAL(turn(500), 0);
}

static volatile sig_atomic_t signals;

static void count_signal(int number)
{
	signals += number == SIGUSR1;
}

static void signalling(void)
{
	struct epoll_event event;
	struct link link, stalled;
	sigset_t only, none;

	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = count_signal, .sa_flags = SA_RESTART }, NULL);
	sigemptyset(&none);
	sigemptyset(&only);
	sigaddset(&only, SIGUSR1);
	stall(&stalled);

	/* Reads that end during a wait do not end it. */
	queue_an_answer(&link);
	while (turn(0))
		;
	send_file(&link, 3, 0, 30000);
	EQUAL(turn(50), 0);

	/* A signal does, even if it came for a thread that had it blocked. */
	sigprocmask(SIG_BLOCK, &only, NULL);
	send_file(&link, 3, 0, 30000);
	kill(getpid(), SIGUSR1);
	CHECK(epoll_pwait(epoll, &event, 1, -1, &none) < 0 && errno == EINTR);
	sigprocmask(SIG_UNBLOCK, &only, &none);
	CHECK(sigismember(&none, SIGUSR1) && !sigismember(&none, SIGTERM));
	while (!signals)
		usleep(1000);
	finish(&link);
	finish(&stalled);
}

/* Before poll() the bridge waits a moment for a full socket. A signal in it must end the poll. */
static void polling(void)
{
	struct link stalled;
	sigset_t mask;
	int tries = 0;

	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = count_signal }, NULL);
	stall(&stalled);
	/* On a busy machine it may come before the call. */
	do {
		CHECK(++tries < 10);
		CHECK(!setitimer(ITIMER_REAL, &(struct itimerval){ .it_value.tv_usec = 10000 }, NULL));
	} while (!poll(NULL, 0, 500));
	EQUAL(errno, EINTR);

	/* One that the call's mask blocks must not. */
	sigemptyset(&mask);
	sigaddset(&mask, SIGALRM);
	CHECK(!setitimer(ITIMER_REAL, &(struct itimerval){ .it_value.tv_usec = 10000 }, NULL));
	EQUAL(ppoll(NULL, 0, &(struct timespec){ .tv_nsec = 100000000 }, &mask), 0);
	signal(SIGALRM, SIG_DFL);
	alarm(300);
	finish(&stalled);
}

/* The buffer has room for what stays queued, and too little for POLLOUT. */
static void stall_nearly_full(struct link *link)
{
	uint32_t memory[SK_MEMINFO_VARS];
	int buffer;

	connect_link(link, 32768);
	do {
		while (!link->full)
			say(link, 0, 5000);
	} while (turn(300));
	CHECK(!getsockopt(link->socket, SOL_SOCKET, SO_MEMINFO, memory, &(socklen_t){ sizeof(memory) }));
	/* The kernel doubles it. */
	buffer = memory[SK_MEMINFO_WMEM_QUEUED] * 2 / 3;
	CHECK(!setsockopt(link->socket, SOL_SOCKET, SO_SNDBUF, &buffer, sizeof(buffer)));
	CHECK(!setsockopt(link->socket, SOL_TCP, TCP_NOTSENT_LOWAT, &(int){ 1 }, sizeof(int)));
	send_file(link, 1, 0, 3000);
	turn(300);
}

static void abandon(void (*stall_it)(struct link *link))
{
	int before = open_descriptors();
	struct link link;

	stall_it(&link);
	close_link(&link);
	while (open_descriptors() > before + 1)
		turn(1);
	deliver_to_the_end(&link, -1);
}

/* The program gives up a peer that reads no more, and nothing of that may stay open. */
static void abandoning(void)
{
	struct link link;

	queue_an_answer(&link);
	finish(&link);
	abandon(stall);
	abandon(stall_nearly_full);
}

/* As vsftpd: standard error is the connection, a file is locked, and accept4() is forbidden. */
static void confining(void)
{
	struct sock_filter rules[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_accept4, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct link link;
	pid_t child;

	queue_an_answer(&link);
	child = fork();
	if (!child) {
		EQUAL(dup2(link.socket, STDERR_FILENO), STDERR_FILENO);
		CHECK(!fcntl(open(paths[0], O_RDONLY), F_SETLKW, &(struct flock){ .l_type = F_RDLCK }));
		/* A kernel may be built without it. */
		prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
		prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){ COUNT_OF(rules), rules });
		CHECK(accept(link.socket, NULL, NULL) < 0 && errno == EINVAL);
		_exit(0);
	}
	await_success(child);
	finish(&link);
}

static struct link interrupted;

static void answer_in_handler(int number)
{
	size_t from = signals++ % 1000;

	(void)number;
	if (write(interrupted.socket, text + from, 1) != 1 || (signals == 200 && close(interrupted.socket)))
		abort();
	if (signals == 200)
		signal(SIGPROF, SIG_IGN);
}

/* A handler that uses a socket with bytes queued, while its thread is ever in the bridge. */
static void interrupting(void)
{
	struct sigevent event = { .sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGPROF };
	struct sigaction installed;
	struct link link;
	timer_t timer;

	signals = 0;
	queue_an_answer(&interrupted);
	connect_link(&link, 0);
	expect(&interrupted, TEXT, 0, 200);
	CHECK(signal(SIGPROF, answer_in_handler) == SIG_DFL && !sigaction(SIGPROF, NULL, &installed));
	CHECK(installed.sa_handler == answer_in_handler && !(installed.sa_flags & SA_SIGINFO));
	/* The thread sanitizer's signal() leaves it out. */
	installed.sa_flags |= SA_RESTART;
	CHECK(!sigaction(SIGPROF, &installed, NULL));
	CHECK(!timer_create(CLOCK_MONOTONIC, &event, &timer));
	CHECK(!timer_settime(timer, 0, &(struct itimerspec){ { 0, 1000000 }, { 0, 1 } }, NULL));
	while (signals < 200) {
		send_file(&link, 1, 0, 100);
		receive(&link);
	}
	timer_delete(timer);
	interrupted.socket = -1;
	deliver_to_the_end(&interrupted, -1);
	finish(&link);
}

/* One file for each answer in turn, which is safe with sendfile() itself. */
static void refilling(void)
{
	struct link link;
	char path[300];
	int fd;

	queue_an_answer(&link);
	snprintf(path, sizeof(path), "%s.scratch", paths[0]);
	fd = open(path, O_RDWR | O_CREAT | O_TRUNC, 0666);
	for (off_t from = 0; from < 3; from++) {
		CHECK(!ftruncate(fd, 0) && pwrite(fd, text + from, 5000, 0) == 5000);
		note(&link, sendfile(link.socket, fd, &(off_t){ 0 }, 5000), TEXT, from, 5000);
	}
	close(fd);
	finish(&link);
}

static void scrimping(void)
{
	struct rlimit before, few;
	struct link link;

	queue_an_answer(&link);
	getrlimit(RLIMIT_NOFILE, &before);
	few = (struct rlimit){ open_descriptors() + 8, before.rlim_max };
	CHECK(!setrlimit(RLIMIT_NOFILE, &few));
	for (int i = 0; i < 50; i++) {
		send_file(&link, 1, i, 100);
		CHECK(i < 25 || !close(socket(AF_INET, SOCK_STREAM, 0)));
	}
	CHECK(!setrlimit(RLIMIT_NOFILE, &before));
	finish(&link);
}

/* The caller keeps the probe open, since closing it would drop the lock. */
static bool is_locked(int probe)
{
	struct flock lock = { .l_type = F_WRLCK };

	CHECK(!fcntl(probe, F_OFD_GETLK, &lock));
	return lock.l_type != F_UNLCK;
}

static void locking(void)
{
	int probe = open(paths[2], O_RDONLY), fd;
	struct link link;

	connect_link(&link, 0);
	send_file(&link, 2, 0, 4096);
	fd = open(paths[2], O_RDONLY);
	CHECK(!fcntl(fd, F_SETLK, &(struct flock){ .l_type = F_RDLCK }));
	send_open_file(&link, fd, 2, 0, 4096);
	deliver(&link);
	turn(0);
	CHECK(is_locked(probe));
	send_open_file(&link, fd, 2, 0, 4096);
	close(fd);
	CHECK(!is_locked(probe));
	close(probe);
	finish(&link);
}

/* The lock is taken under a name that is not the bridge's, and then descriptors run out. */
static void aliasing(void)
{
	char alias[sizeof(*paths) + 8];
	int fd = open(paths[2], O_RDONLY), holder;
	struct rlimit before;
	struct link peer;

	queue_an_answer(&peer);
	send_open_file(&peer, fd, 2, 0, 4096);
	deliver(&peer);
	snprintf(alias, sizeof(alias), "%s-alias", paths[OUTSIDE]);
	CHECK(!link(paths[2], alias));
	holder = open(alias, O_RDONLY);
	CHECK(!fcntl(holder, F_SETLK, &(struct flock){ .l_type = F_RDLCK }));
	CHECK(!unlink(alias));

	getrlimit(RLIMIT_NOFILE, &before);
	CHECK(!setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 0, before.rlim_max }));
	CHECK(open(paths[1], O_RDONLY) < 0 && errno == EMFILE);
	CHECK(!setrlimit(RLIMIT_NOFILE, &before));
	CHECK(is_locked(fd));
	close(holder);
	close(fd);
	finish(&peer);
}

static void shutting(void)
{
	struct link link;

	queue_an_answer(&link);
	EQUAL(shutdown(link.socket, SHUT_RDWR), 0);
	CHECK(send(link.socket, "", 1, MSG_NOSIGNAL) < 0 && errno == EPIPE);
	deliver_to_the_end(&link, -1);
	close_link(&link);
}

/* Under --urgent, with the port as the seed. */
static void urgent(void)
{
	struct link bulk[20], first = make_link(listen_on(seed), 0);
	struct epoll_event events[32];
	int seen = 0;

	for (size_t i = 0; i < COUNT_OF(bulk); i++)
		connect_link(&bulk[i], 0);
	watch(&first);
	seen = epoll_wait(epoll, events, COUNT_OF(events), 0);
	CHECK(seen > 1 && events[0].data.ptr == &first);
	for (int count; (count = epoll_wait(epoll, events, COUNT_OF(events), 0));)
		seen += count;
	CHECK(seen > (int)COUNT_OF(bulk));

	for (size_t i = 0; i < COUNT_OF(bulk); i++)
		send_file(&bulk[i], 3, i, 30000);
	say(&first, 0, 100);
	send_file(&first, 1, 0, 3000);
	finish(&first);
	for (size_t i = 0; i < COUNT_OF(bulk); i++)
		finish(&bulk[i]);
}

static void *read_directly(void *shared)
{
	static _Atomic unsigned int readers;
	int fd = open(paths[4], O_RDONLY | O_DIRECT);
	char *bytes = aligned_alloc(4096, 8192), right[8192];

	dice = readers++;
	pthread_barrier_wait(shared);
	for (int i = 0; i < 60; i++) {
		size_t offset = 4096 * (below(8) ? below(170) : 169 + below(4));
		size_t left = offset < sizes[4] ? sizes[4] - offset : 0, size = left < 8192 ? left : 8192;

		fill(right, 4, offset, size);
		if (i % 2) {
			EQUAL(pread(fd, bytes, 8192, offset), size);
		} else {
			lseek(fd, offset, SEEK_SET);
			EQUAL(read(fd, bytes, 8192), size);
			EQUAL(lseek(fd, 0, SEEK_CUR), offset + size);
		}
		CHECK(!memcmp(bytes, right, size));
	}
	CHECK(pread(fd, bytes, 4096, 1) < 0 && errno == EINVAL);
	free(bytes);
	close(fd);
	return NULL;
}

static void reading(void)
{
	pthread_t readers[24];
	pthread_barrier_t barrier;

	pthread_barrier_init(&barrier, NULL, COUNT_OF(readers));
	for (size_t i = 0; i < COUNT_OF(readers); i++)
		CHECK(!pthread_create(&readers[i], NULL, read_directly, &barrier));
	for (size_t i = 0; i < COUNT_OF(readers); i++)
		CHECK(!pthread_join(readers[i], NULL));
}

int main(int argc, char **argv)
{
#define SCENE(name) { #name, name }
	static const struct scene scenes[] = {
		SCENE(mix), SCENE(threads), SCENE(truncating), SCENE(unreadable), SCENE(stalling),
		SCENE(reusing), SCENE(copying), SCENE(sweeping), SCENE(forking), SCENE(spawning),
		SCENE(leaving), SCENE(handing_over), SCENE(sleeping), SCENE(signalling), SCENE(locking),
		SCENE(shutting), SCENE(urgent), SCENE(reading), SCENE(interrupting),
		SCENE(refilling), SCENE(scrimping), SCENE(idling), SCENE(polling),
		SCENE(abandoning), SCENE(confining), SCENE(aliasing), { 0 },
	};

	EQUAL(errno, 0);
	CHECK(argc > 3);
	seed = atoi(argv[2]);
	make_files(argv[1]);
	start_serving();
	play(scenes, argv + 3);
}
