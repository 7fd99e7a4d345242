// SPDX-License-Identifier: GPL-2.0-only
/* The commands that run chains. --via must have "uring-fixed". */
#include <signal.h>

#include "chains.h"

static void open_bound(struct chaser *c)
{
	struct bind_args args;

	chaser_open(c);
	args = bind_args();
	c->binding = chaser_bind(c, c->fd, &args);
	errno = -c->binding;
	CHECK(c->binding >= 0);
	/* The binding keeps it. */
	close(args.program);
}

static void add_given(struct run *run, char *text)
{
	uint64_t path[MAX_PATH];
	unsigned int nr = 0;

	for (char *word; (word = strsep(&text, ","));) {
		CHECK(nr < MAX_PATH);
		path[nr++] = strtoull(word, NULL, 0);
	}
	run_add(run, path, nr, nr);
}

static void run_and_print(struct chaser *c, struct run *run)
{
	int res;

	run_prepare(c, run);
	run_wait(c, &res);
	run_verify(c, run, res);
	for (unsigned int i = 0; i < run->nr; i++) {
		int result = run->segs[i].result;

		printf("%s\"%s %d\"", i ? ", " : "[",
		       result < 0 ? "error" : result & FINISHED ? "finished" : "back",
		       result < 0 ? -result : result & ~FINISHED);
	}
	printf("]");
	run->nr = 0;
}

/*
 * chase TARGET WORD...: a word is a chain, as offsets with commas between. One that
 * starts with ! ends the request, and the rest of it is a command for the shell.
 * Prints a list of results for each request.
 */
void cmd_chase(void)
{
	struct chaser c;

	opt.depth = 1;
	open_bound(&c);
	printf("[");
	for (char **arg = opt.args + 1; *arg; arg++) {
		if (**arg != '!') {
			add_given(c.runs, *arg);
			continue;
		}
		if (c.runs->nr) {
			run_and_print(&c, c.runs);
			printf(", ");
		}
		CHECK(!system(*arg + 1));
	}
	run_and_print(&c, c.runs);
	puts("]");
}

static uint64_t task_read_bytes(void)
{
	char text[512] = "", *line;

	/* It is root's once the user has changed. */
	if (read(open("/proc/self/io", O_RDONLY), text, sizeof(text) - 1) < 0)
		return 0;
	line = strstr(text, "read_bytes:");
	return strtoull(line + strlen("read_bytes:"), NULL, 10);
}

/* wander TARGET: random chains, for --batches requests or --until. */
void cmd_wander(void)
{
	uint64_t sent = 0, chains = 0, finished = 0, canceled = 0, steps = 0, rejected = 0;
	struct chaser c;

	open_bound(&c);
	for (; sent < opt.depth; sent++) {
		run_add_random(&c.runs[sent]);
		run_prepare(&c, &c.runs[sent]);
	}
	for (uint64_t left = sent; left; left--) {
		int res;
		struct run *run = run_wait(&c, &res);

		if (res == -ENOMEM && opt.fail_nth) {
			rejected++;
		} else {
			run_verify(&c, run, res);
			chains += run->nr;
			finished += res;
			for (struct segment *seg = run->segs; seg < run->segs + run->nr; seg++) {
				canceled += seg->result < 0;
				steps += seg->result < 0 ? 0 : seg->result & ~FINISHED;
			}
		}
		if (opt.until ? told_to_stop() : sent >= opt.batches)
			continue;
		if (opt.migrate)
			move_to_cpu(random_below(sysconf(_SC_NPROCESSORS_ONLN)));
		run_add_random(run);
		run_prepare(&c, run);
		sent++;
		left++;
	}
	printf("{\"chains\": %lu, \"finished\": %lu, \"canceled\": %lu, \"steps\": %lu, "
	       "\"rejected\": %lu, \"task_bytes\": %lu}\n",
	       chains, finished, canceled, steps, rejected, task_read_bytes());
}

/* desert TARGET ACTION: take something away from chains that are in flight. */
void cmd_desert(void)
{
	const uint64_t path[] = { 0, PAGE, 2 * PAGE };
	const char *action = opt.args[1];
	struct iovec nothing = { 0 };
	struct chaser c;
	int res;

	opt.depth = 1;
	open_bound(&c);
	while (c.runs->nr < opt.count)
		run_add(c.runs, path, ARRAY_SIZE(path), ARRAY_SIZE(path));
	run_prepare(&c, c.runs);
	submit_sqes(&c.q);
	CHECK(!io_uring_cq_ready(&c.q.ring));

	if (!strcmp(action, "kill"))
		raise(SIGKILL);
	if (!strcmp(action, "destroy")) {
		io_uring_queue_exit(&c.q.ring);
		CHECK(!munmap(c.runs->chains, c.size));
		puts("0");
		return;
	}
	CHECK(!close(c.binding) && !close(c.fd));
	if (!strcmp(action, "unregister"))
		CHECK(io_uring_register_buffers_update_tag(&c.q.ring, 0, &nothing, NULL, 1) == 1);
	run_wait(&c, &res);
	run_verify(&c, c.runs, res);
	printf("%d\n", res);
}

#define SAY(name, answer)	printf(", \"%s\": %d", name, answer)

#define BIND_WITH(name, field, value)				\
	do {							\
		struct bind_args wrong = args;			\
								\
		wrong.field = (value);				\
		SAY(name, chaser_bind(c, c->fd, &wrong));	\
	} while (0)

static void bind_wrongly(struct chaser *c, struct bind_args args)
{
	struct { struct bind_args args; uint32_t more; } longer = { args, 1 };

	BIND_WITH("short", size, sizeof(args) - 4);
	BIND_WITH("no program", program, BAD_FD);
	BIND_WITH("a file for a program", program, c->fd);
	BIND_WITH("another type", program, open_other_program());
	BIND_WITH("large state", state_size, PAGE + 1);
	BIND_WITH("no such place", place, 3);
	longer.args.size = sizeof(longer);
	SAY("unknown field", chaser_bind(c, c->fd, &longer));
	SAY("no arguments", chaser_bind(c, c->fd, NULL));
	SAY("buffered", chaser_bind(c, open(opt.args[0], O_RDONLY), &args));
	SAY("write only", chaser_bind(c, open(opt.args[0], O_WRONLY | O_DIRECT), &args));
}

/* The result of a request's first chain, whose neighbour is sound. */
static int first_result(struct chaser *c, int64_t shift, uint32_t length)
{
	struct run *run = c->runs;
	int res;

	run->nr = 0;
	run_add(run, &(uint64_t){ 0 }, 1, 2);
	run_add(run, &(uint64_t){ 0 }, 1, 2);
	run->segs->buffer += shift;
	run->segs->length = length;
	run_prepare(c, run);
	run_wait(c, &res);
	CHECK(res == 1 && run->segs[1].result == (FINISHED | 2));
	return run->segs->result;
}

/* The result of a request that is linked to a chain of this path. */
static int after_link(struct chaser *c, uint64_t second)
{
	int res;

	c->runs->nr = 0;
	run_add(c->runs, (uint64_t[]){ 0, second }, 2, 2);
	run_prepare(c, c->runs)->flags |= IOSQE_IO_LINK;
	io_uring_prep_nop(io_uring_get_sqe(&c->q.ring));
	run_wait(c, &res);
	run_wait(c, &res);
	return res;
}

static int run_as(struct chaser *c, int fd, uint32_t flags, unsigned int nr)
{
	struct io_uring_sqe *sqe = run_prepare(c, c->runs);
	int res;

	sqe->fd = fd;
	sqe->uring_cmd_flags = flags;
	sqe->len = nr;
	run_wait(c, &res);
	return res;
}

/* misuse TARGET: the answer to a bind, and if that works, to many that are wrong. */
void cmd_misuse(void)
{
	struct bind_args args;
	struct chaser c;

	chaser_open(&c);
	if (chaser_bind(&c, c.fd, NULL) != -EFAULT) {
		printf("{\"bind\": %d}\n", chaser_bind(&c, c.fd, NULL));
		return;
	}
	args = bind_args();
	c.binding = chaser_bind(&c, c.fd, &args);
	printf("{\"bind\": %d", c.binding < 0 ? c.binding : 0);
	if (c.binding >= 0) {
		bind_wrongly(&c, args);
		SAY("misaligned chain", first_result(&c, 512, 512));
		SAY("empty block", first_result(&c, 0, 0));
		SAY("long block", first_result(&c, 0, 2 * PAGE));
		SAY("state outside", first_result(&c, c.size - PAGE, 512));
		SAY("block outside", first_result(&c, -PAGE, 512));
		SAY("link, finished", after_link(&c, PAGE));
		SAY("link, handed back", after_link(&c, 1));
		SAY("not registered", run_as(&c, c.binding, 0, 1));
		SAY("no chains", run_as(&c, c.binding, IORING_URING_CMD_FIXED, 0));
		SAY("too many", run_as(&c, c.binding, IORING_URING_CMD_FIXED, MAX_SEGMENTS + 1));
		SAY("not a binding", run_as(&c, c.fd, IORING_URING_CMD_FIXED, 1));
		SAY("close on exec", fcntl(c.binding, F_GETFD));
	}
	puts("}");
}
