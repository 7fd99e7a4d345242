// SPDX-License-Identifier: GPL-2.0
#include <string.h>
#include <sys/mman.h>

#include <fio.h>
#include <json.h>
#include "job_window.h"
#include "window.h"

/* Shared, because jobs are usually processes. */
static struct window *window;

void job_window_init(void)
{
	if (!window) {
		void *memory = mmap(NULL, sizeof(*window), PROT_READ | PROT_WRITE,
				    MAP_SHARED | MAP_ANONYMOUS, -1, 0);

		if (memory == MAP_FAILED)
			return;
		window = memory;
	}
	window_init(window, thread_number);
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
	/* With io_submit_mode=offload, a job's helpers notice the ramp's end. */
	if (td->parent)
		td = td->parent;
	if (window && !__atomic_exchange_n(&td->in_window, true, __ATOMIC_RELAXED))
		window_enter(window, count_ios, NULL);
}

void job_window_leave(struct thread_data *td)
{
	/* It may have ended during its ramp. */
	job_window_enter(td);
	if (window)
		window_leave(window, count_ios, NULL);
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

void job_window_json(struct json_object *root)
{
	struct builder builder = { 0 };

	if (!window || !__atomic_load_n(&window->closed, __ATOMIC_ACQUIRE))
		return;
	builder.top = json_create_object();
	json_object_add_value_object(root, "window", builder.top);
	window_report(window, add_value, &builder);
}
