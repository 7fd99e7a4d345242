// SPDX-License-Identifier: MIT
/* Binding a step to a file, and choosing where it runs. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "chains.h"

#define OR_HERE "or choose the place 'auto' or 'library'."

/* The first three are the kernel's numbers. */
enum { LIBRARY = HH_PLACE_SELECT + 1, AUTO, PLACES };
static const char *const place_names[PLACES] = { "host", "device", "select", "library", "auto" };

static int place_named(const char *name, struct hitchhike_error *error)
{
	for (int place = 0; name && place < PLACES; place++)
		if (!strcmp(name, place_names[place]))
			return place;
	if (!name)
		return AUTO;
	return hh_fail(error, EINVAL, "Choose one of: auto, library, host, device, select",
		       "unknown place '%s'", name);
}

static int settle(struct hitchhike_binding *wanted, struct hitchhike_error *error)
{
	if (!wanted->step)
		return hh_fail(error, EINVAL, "Set step: the library finishes what the kernel cannot.",
			       "the binding has no native step");
	if (hh_settle(&wanted->state_size, "state_size", HITCHHIKE_STEP_SIZE, HITCHHIKE_STEP_SIZE,
		      error) ||
	    hh_settle(&wanted->max_steps, "max_steps", 4096, HH_CHAIN_FINISHED, error) ||
	    hh_settle(&wanted->patience_ns, "patience_ns", 0, UINT32_MAX, error))
		return -EINVAL;
	return 0;
}

static int check_queue(struct hitchhike_queue *q, int file, const struct hitchhike_binding *wanted,
		       struct hitchhike_error *error)
{
	if (!q->backend->ops->bind)
		return hh_fail(error, EOPNOTSUPP, "Use the backend 'hitchhike-uring', " OR_HERE,
			       "%s cannot have the kernel run steps", q->backend->name);
	if (!q->registered)
		return hh_fail(error, EOPNOTSUPP, "Set options.buffers, " OR_HERE,
			       "the kernel runs steps only in registered buffers");
	/* A kernel that knows the command looks for its arguments. */
	if (q->backend->ops->bind(q, file, NULL) != -EFAULT)
		return hh_fail(error, EOPNOTSUPP,
			       "Boot a newer Hitchhike kernel with CONFIG_BPF_SYSCALL, " OR_HERE,
			       "this kernel has no chains");
	if (!wanted->object && !wanted->pinned)
		return hh_fail(error, EOPNOTSUPP, "Set object or pinned, " OR_HERE,
			       "the binding has no step for the kernel");
	return 0;
}

static int fail_bind(int answer, struct hitchhike_error *error)
{
	if (answer == -ENODEV)
		return hh_fail(error, EOPNOTSUPP,
			       "Use a modelled drive that has cores, with no volume, or choose the place 'select'.",
			       "this drive cannot run steps");
	if (answer == -EINVAL)
		return hh_fail(error, EOPNOTSUPP, "Open the file with O_DIRECT, " OR_HERE,
			       "the kernel runs chains only for direct reads, and only with a step");
	return hh_fail(error, -answer, "See the kernel log, " OR_HERE, "cannot bind the step: %s",
		       strerror(-answer));
}

/* Returns the descriptor. */
static int bind_in_kernel(struct hitchhike_queue *q, int file,
			  const struct hitchhike_binding *wanted, int place,
			  struct hitchhike_error *error)
{
	struct hh_bind args = {
		.size = sizeof(args),
		.state_size = wanted->state_size,
		.place = place,
		.patience_ns = wanted->patience_ns,
	};
	int ret = check_queue(q, file, wanted, error);

	if (ret)
		return ret;
	args.program = hh_open_step(wanted, error);
	if (args.program < 0)
		return args.program;
	ret = q->backend->ops->bind(q, file, &args);
	close(args.program);
	return ret < 0 ? fail_bind(ret, error) : ret;
}

static int take_place(struct hitchhike_queue *q, struct hh_binding *binding,
		      const struct hitchhike_binding *wanted, struct hitchhike_error *error)
{
	int asked = place_named(wanted->place, error);
	int place = asked == AUTO ? HH_PLACE_SELECT : asked;

	if (asked < 0)
		return asked;
	if (place != LIBRARY) {
		int ret = bind_in_kernel(q, binding->file, wanted, place, error);

		if (ret >= 0)
			binding->fd = ret;
		else if (asked == AUTO)
			place = LIBRARY;
		else
			return ret;
	}

	binding->place = place_names[place];
	if (place == HH_PLACE_DEVICE || place == HH_PLACE_SELECT) {
		binding->first_states = calloc(q->options.depth, binding->state_size);
		if (!binding->first_states)
			return hh_fail_memory(error);
	}
	return 0;
}

/* Give it the lowest number that is free. */
static int enlist(struct hitchhike_queue *q, struct hh_binding *binding)
{
	struct hh_binding **link = hh_bindings(q);

	for (binding->number = 0; *link && (*link)->number == binding->number; binding->number++)
		link = &(*link)->next;
	binding->next = *link;
	*link = binding;
	return binding->number;
}

int hitchhike_bind_sized(struct hitchhike_queue *q, int file, const struct hitchhike_binding *from,
			 size_t size, struct hitchhike_error *error)
{
	struct hitchhike_binding wanted;
	struct hh_binding *binding;
	int ret;

	if (hh_inherited(q))
		return hh_fail(error, ECHILD, "Open one in this process.", "the queue is the parent's");
	if (!hh_attached(q, file))
		return hh_fail(error, EBADF, "Add it first.", "the queue has no file %d", file);
	if (q->transfers)
		return hh_fail(error, EBUSY, "Open another.", "the queue is one for transfers");
	if (q->pending)
		return hh_fail(error, EBUSY, "Reap them first.", "requests are pending");
	if (hh_copy_options(&wanted, sizeof(wanted), from, size, error) || settle(&wanted, error))
		return -EINVAL;

	binding = malloc(sizeof(*binding));
	if (!binding)
		return hh_fail_memory(error);
	*binding = (struct hh_binding){
		.file = file,
		.fd = -1,
		.step = wanted.step,
		.state_size = wanted.state_size,
		.max_steps = wanted.max_steps,
	};
	ret = take_place(q, binding, &wanted, error);
	if (!ret && !hh_start_chaining(q))
		ret = hh_fail_memory(error);
	if (!ret)
		return enlist(q, binding);
	hh_free_binding(q, binding);
	return ret;
}

void hh_free_binding(const struct hitchhike_queue *q, struct hh_binding *binding)
{
	/* A daemon closes what it inherits, and the number then goes to another file. */
	if (binding->fd >= 0 && !hh_inherited(q))
		close(binding->fd);
	free(binding->first_states);
	free(binding);
}

struct hh_binding *hh_find_binding(const struct hitchhike_queue *q, int number)
{
	struct hh_binding *binding = q->chains ? *hh_bindings(q) : NULL;

	while (binding && binding->number != number)
		binding = binding->next;
	return binding;
}

int hitchhike_unbind(struct hitchhike_queue *q, int number)
{
	struct hh_binding *binding = hh_find_binding(q, number), **link;

	if (hh_inherited(q))
		return -ECHILD;
	if (!binding)
		return -EBADF;
	if (binding->going)
		return -EBUSY;
	for (link = hh_bindings(q); *link != binding;)
		link = &(*link)->next;
	*link = binding->next;
	hh_free_binding(q, binding);
	return 0;
}

const char *hitchhike_place(const struct hitchhike_queue *q, int number)
{
	struct hh_binding *binding = hh_find_binding(q, number);

	return binding ? binding->place : NULL;
}
