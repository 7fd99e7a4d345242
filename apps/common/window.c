// SPDX-License-Identifier: MIT
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "util.h"
#include "window.h"

#define START_TRIES 16

/* The columns of /proc/stat. */
static const char *const cpu_states[WINDOW_CPU_STATES] = {
	"user", "nice", "system", "idle", "iowait", "irq", "softirq", "steal",
};
enum { IDLE = 3, IOWAIT = 4 };

static uint64_t tick_ns(void)
{
	return NS_PER_SECOND / sysconf(_SC_CLK_TCK);
}

static void read_proc_stat(struct window_sample *sample)
{
	FILE *file = fopen("/proc/stat", "re");
	char line[512];

	if (!file)
		return;
	/* The kernel sums the CPUs' times as the first read begins. */
	sample->idle_clock_ns = now_ns();
	while (fgets(line, sizeof(line), file) && !strncmp(line, "cpu", 3)) {
		char *field = line + 3;

		if (*field != ' ')
			sample->cpus++;
		else
			for (int i = 0; i < WINDOW_CPU_STATES; i++)
				sample->ticks[i] = strtoull(field, &field, 10);
	}
	fclose(file);
	sample->idle_ns = (sample->ticks[IDLE] + sample->ticks[IOWAIT]) * tick_ns();
}

/*
 * A tick of /proc/stat is ten million instructions in a counted run. Root can
 * read the same two counters unrounded, but they are current only for a CPU
 * that is awake, which is certain only if there is just one.
 */
static void refine_idle(struct window_sample *sample)
{
	FILE *file = sample->cpus == 1 ? fopen("/proc/timer_list", "re") : NULL;
	uint64_t idle_ns = 0;
	char line[256];
	int found = 0;

	if (!file)
		return;
	while (found < 2 && fgets(line, sizeof(line), file)) {
		char *colon = strchr(line, ':');

		if (colon && (strstr(line, ".idle_sleeptime") ||
			      strstr(line, ".iowait_sleeptime"))) {
			idle_ns += strtoull(colon + 1, NULL, 10);
			found++;
		}
	}
	fclose(file);
	/* Without NO_HZ they stand still and /proc/stat has another source. */
	if (found == 2 && idle_ns - sample->idle_ns < 2 * tick_ns()) {
		sample->idle_ns = idle_ns;
		sample->exact = true;
	}
}

static void read_cpus(struct window_sample *sample)
{
	read_proc_stat(sample);
	refine_idle(sample);
}

static void read_counters(struct window_sample *sample)
{
	FILE *file = fopen("/sys/kernel/hitchhike/stats", "re");
	struct window_counter *counter = sample->counters;

	if (!file)
		return;
	while (sample->counter_count < WINDOW_MAX_COUNTERS &&
	       fscanf(file, "%63s %" SCNu64, counter->name, &counter->value) == 2) {
		sample->counter_count++;
		counter++;
	}
	fclose(file);
}

static void announce(const char *line)
{
	const char *path = getenv("HITCHHIKE_WINDOW_FIFO");
	int fd = path ? open(path, O_WRONLY | O_NONBLOCK | O_CLOEXEC) : -1;

	if (fd < 0)
		return;
	if (write(fd, line, strlen(line)) < 0)
		perror(path);
	close(fd);
}

/*
 * An instruction that does nothing on a CPU. The lab's profiler knows it by its
 * displacement (hitchhike/lab/plugin/marks.h), and counts between the two.
 */
#ifdef __x86_64__
#define MARK(number) __asm__ volatile("nopl " #number "(%%rax)" ::: "memory")
#else
#define MARK(number)
#endif

void window_init(struct window *window, unsigned int workers)
{
	memset(window, 0, sizeof(*window));
	window->to_enter = workers;
	window->to_leave = workers;
}

/*
 * fio's other jobs keep reading while one opens the window. Were it preempted between
 * the kernel's counters and the program's, a time slice of reads would be in one and
 * not in the other. So keep the try during which the fewest were issued.
 */
static void sample_start(struct window_sample *start, window_count_fn *count, void *context)
{
	const struct window_sample blank = *start;
	uint64_t least = UINT64_MAX;

	for (int i = 0; least && i < START_TRIES; i++) {
		struct window_sample sample = blank;
		struct window_ios before = count(context);
		uint64_t issued;

		read_counters(&sample);
		sample.ios = count(context);
		issued = sample.ios.reads + sample.ios.writes - before.reads - before.writes;
		if (!i || issued < least) {
			least = issued;
			*start = sample;
			start->clock_ns = now_ns();
		}
	}
}

/* The clock is read last here and first below: the sampling is not measured. */
void window_enter(struct window *window, window_count_fn *count, void *context)
{
	if (__atomic_sub_fetch(&window->to_enter, 1, __ATOMIC_ACQ_REL))
		return;
	announce("start\n");
	read_cpus(&window->start);
	sample_start(&window->start, count, context);
	if (window->on_open) {
		window->on_open();
		window->start.clock_ns = now_ns();
	}
	MARK(0x48495701);
}

void window_leave(struct window *window, window_count_fn *count, void *context)
{
	if (__atomic_sub_fetch(&window->to_leave, 1, __ATOMIC_ACQ_REL))
		return;
	MARK(0x48495702);
	window->end.clock_ns = now_ns();
	window->end.ios = count(context);
	if (window->on_close)
		window->on_close();
	read_cpus(&window->end);
	read_counters(&window->end);
	announce("stop\n");
	__atomic_store_n(&window->closed, true, __ATOMIC_RELEASE);
}

/* iowait can run backwards, and rounding can put idle above elapsed. */
static uint64_t excess(uint64_t value, uint64_t base)
{
	return value > base ? value - base : 0;
}

/*
 * Idle time is read a little outside the window, and every idle CPU adds to it
 * meanwhile. So it is held against its own span. A lone CPU is never idle in
 * that gap, since it does the sampling.
 */
static uint64_t busy_ns(const struct window_sample *start,
			const struct window_sample *end)
{
	uint64_t elapsed = end->clock_ns - start->clock_ns;
	uint64_t span = end->idle_clock_ns - start->idle_clock_ns;
	uint64_t idle = excess(end->idle_ns, start->idle_ns);

	if (end->cpus == 1)
		return excess(elapsed, idle);
	return (double)excess(span * end->cpus, idle) * elapsed / span;
}

static void report_cpus(const struct window_sample *start,
			const struct window_sample *end, window_value_fn *emit,
			void *context)
{
	emit(context, NULL, "cpus", end->cpus);
	emit(context, NULL, "busy_ns", busy_ns(start, end));
	emit(context, NULL, "busy_resolution_ns",
	     start->exact && end->exact ? 1 : tick_ns());
	emit(context, NULL, "ticks_per_second", sysconf(_SC_CLK_TCK));
	for (int i = 0; i < WINDOW_CPU_STATES; i++)
		emit(context, "cpu_ticks", cpu_states[i],
		     excess(end->ticks[i], start->ticks[i]));
}

void window_report(const struct window *window, window_value_fn *emit,
		   void *context)
{
	const struct window_sample *start = &window->start, *end = &window->end;

	emit(context, NULL, "elapsed_ns", end->clock_ns - start->clock_ns);
	emit(context, NULL, "reads", end->ios.reads - start->ios.reads);
	emit(context, NULL, "writes", end->ios.writes - start->ios.writes);
	if (end->cpus && end->cpus == start->cpus)
		report_cpus(start, end, emit, context);
	if (end->counter_count == start->counter_count)
		for (unsigned int i = 0; i < end->counter_count; i++)
			emit(context, "hitchhike", end->counters[i].name,
			     end->counters[i].value - start->counters[i].value);
}
