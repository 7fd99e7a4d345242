// SPDX-License-Identifier: GPL-2.0
#include <string.h>
#include <sys/mman.h>

#include <fio.h>
#include <json.h>
#include "job_window.h"
#include "timeline.h"
#include "util.h"
#include "window.h"

/* Shared, because jobs are usually processes. */
static struct shared {
	struct window window;
	uint64_t first_ns, last_ns; /* when the first job entered, and the last left */
	struct timeline timelines[];
} *shared;
static size_t shared_size;

void job_window_init(void)
{
	void *memory;

	if (shared)
		munmap(shared, shared_size);
	shared_size = sizeof(*shared) + thread_number * sizeof(*shared->timelines);
	memory = mmap(NULL, shared_size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	shared = memory == MAP_FAILED ? NULL : memory;
	if (shared)
		window_init(&shared->window, thread_number);
}

static uint64_t ns_of(const struct timespec *time)
{
	return time->tv_sec * NS_PER_SECOND + time->tv_nsec;
}

uint64_t job_now_ns(void)
{
	struct timespec now;

	fio_gettime(&now, NULL);
	return ns_of(&now);
}

struct timespec job_time_at(uint64_t ns)
{
	return (struct timespec){ .tv_sec = ns / NS_PER_SECOND, .tv_nsec = ns % NS_PER_SECOND };
}

uint64_t job_ios_in(const struct thread_data *td, uint64_t units, uint64_t bytes)
{
	return td->grouped_bs ? bytes / td->grouped_bs : units;
}

static struct timeline *timeline_of(const struct thread_data *td)
{
	return &shared->timelines[td->thread_number - 1];
}

static struct window_ios count_ios(void fio_unused *context)
{
	struct window_ios ios = { 0 };

	for_each_td(td) {
		ios.reads += td->window_ios[DDIR_READ];
		ios.writes += td->window_ios[DDIR_WRITE];
	} end_for_each();
	return ios;
}

void job_window_enter(struct thread_data *td)
{
	uint64_t unset = 0;

	/* With io_submit_mode=offload, a job's helpers notice the ramp's end. */
	if (td->parent)
		td = td->parent;
	if (!shared || __atomic_exchange_n(&td->in_window, true, __ATOMIC_RELAXED))
		return;
	window_enter(&shared->window, count_ios, NULL);
	__atomic_compare_exchange_n(&shared->first_ns, &unset, job_now_ns(), false,
				    __ATOMIC_RELAXED, __ATOMIC_RELAXED);
}

void job_window_leave(struct thread_data *td)
{
	/* It may have ended during its ramp. */
	job_window_enter(td);
	if (!shared)
		return;
	__atomic_store_n(&shared->last_ns, job_now_ns(), __ATOMIC_RELAXED);
	window_leave(&shared->window, count_ios, NULL);
}

void job_window_count(struct thread_data *td, const struct timespec *now, uint64_t units,
		      uint64_t bytes)
{
	struct thread_data *job = td->parent ? td->parent : td;
	uint64_t first_ns;

	if (!shared || !(first_ns = __atomic_load_n(&shared->first_ns, __ATOMIC_RELAXED)))
		return;
	if (td->parent)
		__td_io_u_lock(job);
	if (!timeline_of(job)->step_ns)
		timeline_start(timeline_of(job), first_ns);
	timeline_add(timeline_of(job), ns_of(now), job_ios_in(job, units, bytes));
	if (td->parent)
		__td_io_u_unlock(job);
}

struct builder {
	struct json_object *top, *current;
	const char *group;
};

static void add_value(void *context, const char *group, const char *name,
		      uint64_t value)
{
	struct builder *b = context;

	if (group && (!b->group || strcmp(group, b->group))) {
		b->group = group;
		b->current = json_create_object();
		json_object_add_value_object(b->top, group, b->current);
	}
	json_object_add_value_int(group ? b->current : b->top, name, value);
}

static void add_timeline(struct json_object *root)
{
	struct timeline total = { 0 };
	struct json_object *object;
	struct json_array *counts;

	for_each_td(td) {
		timeline_merge(&total, timeline_of(td));
	} end_for_each();
	if (!total.step_ns) /* As with gtod_reduce. */
		return;
	object = json_create_object();
	counts = json_create_array();
	json_object_add_value_object(root, "timeline", object);
	json_object_add_value_int(object, "span_ns", shared->last_ns - shared->first_ns);
	json_object_add_value_int(object, "step_ns", total.step_ns);
	json_object_add_value_array(object, "counts", counts);
	for (uint64_t i = 0; i <= total.current; i++)
		json_array_add_value_int(counts, total.counts[i]);
}

void job_window_json(struct json_object *root)
{
	struct builder builder = { 0 };

	if (!shared || !__atomic_load_n(&shared->window.closed, __ATOMIC_ACQUIRE))
		return;
	builder.top = json_create_object();
	json_object_add_value_object(root, "window", builder.top);
	window_report(&shared->window, add_value, &builder);
	add_timeline(root);
}
