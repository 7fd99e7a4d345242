// SPDX-License-Identifier: MIT
/*
 * Chains, as a layer between a queue and its backend.
 *
 * A chain is always one request of the backend: a run in the kernel, or an ordinary
 * read whose step is run here. The kernel hands back whatever it cannot do at once.
 * That block is then read the ordinary way, which also gives the right errno.
 *
 * The backend's tags are addresses of tickets, for ordinary requests too.
 */
#include <errno.h>
#include <string.h>

#include "chains.h"
#include "results.h"

struct ticket {
	struct hitchhike_step step; /* a chain's; offset is that of the block to come */
	uint64_t tag;
	union {
		struct hh_binding *binding; /* NULL for an ordinary request */
		struct ticket *next_free;
	};
	uint64_t first_offset;
	uint64_t cut_at; /* where a read of it has ended early, inside the file */
	uint32_t length, steps;
	bool in_kernel;	 /* its request is a run */
	bool stays_here; /* no more of them will be */
};

struct hh_chains {
	struct hh_binding *bindings;
	struct ticket *tickets, *free;
	unsigned int away; /* requests that the backend has */
	struct hh_results results;
	struct hitchhike_completion *landed;

	/* Requests on their way to the backend. The runs are of one binding. */
	struct hitchhike_request *reads, *runs;
	int *files;
	unsigned int read_count, run_count;
	bool several_files;
	struct hh_binding *run_binding;
};

static inline struct ticket *take_ticket(struct hh_chains *c, uint64_t tag,
					 struct hh_binding *binding)
{
	struct ticket *ticket = c->free;

	c->free = ticket->next_free;
	ticket->tag = tag;
	ticket->binding = binding;
	return ticket;
}

static inline uint64_t tag_of(struct ticket *ticket)
{
	return (uintptr_t)&ticket->step.offset;
}

static inline struct ticket *ticket_of(uint64_t tag)
{
	return (struct ticket *)((uintptr_t)tag - offsetof(struct ticket, step.offset));
}

static inline void finish(struct hh_chains *c, struct ticket *ticket, int32_t result)
{
	if (ticket->binding)
		ticket->binding->going--;
	hh_results_add(&c->results, ticket->tag, result);
	ticket->next_free = c->free;
	c->free = ticket;
}

static inline void describe(struct hitchhike_request *request, struct ticket *chain)
{
	request->offset = chain->step.offset;
	request->buffer = (void *)chain->step.block;
	request->length = chain->length;
	request->tag = tag_of(chain);
}

static void pass_runs(struct hitchhike_queue *q, struct hh_chains *c)
{
	if (c->run_count)
		q->backend->ops->run(q, c->run_binding->fd, c->runs, c->run_count);
	c->away += c->run_count;
	c->run_count = 0;
}

static void pass_all(struct hitchhike_queue *q, struct hh_chains *c)
{
	pass_runs(q, c);
	hh_read_files(q, q->backend->ops, c->files, c->reads, c->read_count, c->several_files);
	c->away += c->read_count;
	c->read_count = 0;
	c->several_files = false;
}

static inline void read_here(struct hh_chains *c, struct ticket *chain)
{
	int file = chain->binding->file;

	chain->in_kernel = false;
	c->files[c->read_count] = file;
	c->several_files |= file != c->files[0];
	describe(&c->reads[c->read_count++], chain);
}

static inline void send_on(struct hitchhike_queue *q, struct hh_chains *c, struct ticket *chain)
{
	if (chain->stays_here) {
		read_here(c, chain);
		return;
	}
	if (chain->binding != c->run_binding) {
		pass_runs(q, c);
		c->run_binding = chain->binding;
	}
	chain->in_kernel = true;
	describe(&c->runs[c->run_count++], chain);
}

static inline char *first_state(struct hh_chains *c, struct ticket *chain)
{
	return chain->binding->first_states + (chain - c->tickets) * chain->binding->state_size;
}

/* Returns whether the step can run, as it can on a block that the file's end has cut short. */
static bool mend_short_read(const struct hitchhike_queue *q, struct hh_chains *c,
			    struct ticket *chain, int32_t result)
{
	uint64_t size, end = chain->step.offset + result;
	int failure = result ? result : -ERANGE;

	if (result > 0)
		failure = hh_file_size(q->fds[chain->binding->file], &size);
	if (failure) {
		finish(c, chain, failure);
	} else if (end >= size) {
		memset((char *)chain->step.block + result, 0, chain->length - result);
		return true;
	} else if (end == chain->cut_at) {
		/* A read also stops short of a page that it cannot read. */
		finish(c, chain, -EIO);
	} else {
		/* The file may have grown since. */
		chain->cut_at = end;
		read_here(c, chain);
	}
	return false;
}

static inline void read_landed(struct hitchhike_queue *q, struct hh_chains *c,
			       struct ticket *chain, int32_t result)
{
	if (__builtin_expect(result != (int32_t)chain->length, false) &&
	    !mend_short_read(q, c, chain, result))
		return;

	chain->steps++;
	if (!chain->binding->step(&chain->step))
		finish(c, chain, chain->steps);
	else if (chain->steps == chain->binding->max_steps)
		finish(c, chain, -ELOOP);
	else
		send_on(q, c, chain);
}

/* The kernel has refused the chain, or a drive has lost its state. */
static void run_failed(struct hh_chains *c, struct ticket *chain, int32_t result)
{
	if (result == -ECANCELED && chain->binding->first_states) {
		memcpy(chain->step.state, first_state(c, chain), chain->binding->state_size);
		chain->step.offset = chain->first_offset;
		chain->steps = 0;
	}
	/* It might be no luckier next time. */
	chain->stays_here = true;
	read_here(c, chain);
}

static inline void run_landed(struct hh_chains *c, struct ticket *chain, int32_t result)
{
	uint32_t max_steps = chain->binding->max_steps;

	if (__builtin_expect(result < 0, false)) {
		run_failed(c, chain, result);
		return;
	}
	/* The kernel does not know the limit, and may have gone past it. */
	chain->steps += result & ~HH_CHAIN_FINISHED;
	if ((result & HH_CHAIN_FINISHED) && chain->steps <= max_steps)
		finish(c, chain, chain->steps);
	else if (chain->steps >= max_steps)
		finish(c, chain, -ELOOP);
	else
		read_here(c, chain);
}

static int chaining_reap(struct hitchhike_queue *q, struct hitchhike_completion *out,
			 unsigned int min, unsigned int max)
{
	const struct hh_operations *ops = q->backend->ops;
	struct hh_chains *c = q->chains;
	bool going_on;

	do {
		size_t ready = hh_results_count(&c->results);
		int count = ops->reap(q, c->landed, min > ready ? min - ready : 0, c->away);

		if (count < 0)
			return count;
		c->away -= count;
		for (struct hitchhike_completion *l = c->landed, *end = l + count; l < end; l++) {
			struct ticket *ticket = ticket_of(l->tag);

			if (!ticket->binding)
				finish(c, ticket, l->result);
			else if (ticket->in_kernel)
				run_landed(c, ticket, l->result);
			else
				read_landed(q, c, ticket, l->result);
		}
		going_on = c->read_count || c->run_count;
		pass_all(q, c);
	} while (hh_results_count(&c->results) < min);

	/* If this fails they stay staged, and the next call says why. */
	if (going_on)
		ops->submit(q);
	return hh_results_take(&c->results, out, max);
}

static inline int check_chain(const struct hitchhike_queue *q, const struct hitchhike_request *r)
{
	uintptr_t place = (uintptr_t)r->buffer - (uintptr_t)q->options.buffers;
	size_t size = q->options.buffers_size;

	if (r->length - 1 >= HITCHHIKE_STEP_SIZE || (uintptr_t)r->buffer % HITCHHIKE_STEP_SIZE)
		return -EINVAL;
	if (size ? place >= size || size - place < HITCHHIKE_CHAIN_SIZE : !r->buffer)
		return -EFAULT;
	return 0;
}

int hitchhike_chase(struct hitchhike_queue *q, int number, const struct hitchhike_request *r,
		    unsigned int count)
{
	struct hh_binding *binding = hh_find_binding(q, number);
	struct hh_chains *c = q->chains;

	if (hh_inherited(q))
		return -ECHILD;
	if (!binding)
		return -EBADF;

	count = hh_admit(q, count);
	binding->going += count;
	for (const struct hitchhike_request *end = r + count; r < end; r++) {
		struct ticket *chain = take_ticket(c, r->tag, binding);
		int wrong = check_chain(q, r);

		if (wrong) {
			finish(c, chain, wrong);
			continue;
		}
		chain->step.block = r->buffer;
		chain->step.state = (char *)r->buffer + HITCHHIKE_STEP_SIZE;
		chain->step.offset = chain->first_offset = r->offset;
		chain->length = r->length;
		chain->cut_at = 0;
		chain->steps = 0;
		chain->stays_here = binding->fd < 0;
		if (binding->first_states)
			memcpy(first_state(c, chain), chain->step.state, binding->state_size);
		send_on(q, c, chain);
	}
	pass_all(q, c);
	return count;
}

/* Return copies of ordinary requests that have tickets for tags. */
static const struct hitchhike_request *ticketed(struct hh_chains *c,
						const struct hitchhike_request *r, unsigned int count)
{
	for (unsigned int i = 0; i < count; i++) {
		c->reads[i] = r[i];
		c->reads[i].tag = tag_of(take_ticket(c, r[i].tag, NULL));
	}
	c->away += count;
	return c->reads;
}

static void chaining_read(struct hitchhike_queue *q, int file, const struct hitchhike_request *r,
			  unsigned int count)
{
	q->backend->ops->read(q, file, ticketed(q->chains, r, count), count);
}

static void chaining_read_files(struct hitchhike_queue *q, const int *files,
				const struct hitchhike_request *r, unsigned int count)
{
	q->backend->ops->read_files(q, files, ticketed(q->chains, r, count), count);
}

static void chaining_write(struct hitchhike_queue *q, int file, const struct hitchhike_request *r,
			   unsigned int count)
{
	q->backend->ops->write(q, file, ticketed(q->chains, r, count), count);
}

static int chaining_submit(struct hitchhike_queue *q)
{
	return q->backend->ops->submit(q);
}

static int chaining_set_file(struct hitchhike_queue *q, int file, int fd)
{
	for (struct hh_binding *b = q->chains->bindings; b; b = b->next)
		if (b->file == file)
			return -EBUSY;
	return q->backend->ops->set_file ? q->backend->ops->set_file(q, file, fd) : 0;
}

static void free_chains(struct hh_chains *c)
{
	free(c->tickets);
	free(c->results.places);
	free(c->landed);
	free(c->reads);
	free(c->runs);
	free(c->files);
	free(c);
}

static void chaining_close(struct hitchhike_queue *q)
{
	for (struct hh_binding *b = q->chains->bindings, *next; b; b = next) {
		next = b->next;
		hh_free_binding(q, b);
	}
	free_chains(q->chains);
	q->backend->ops->close(q);
}

static const struct hh_operations hh_chaining = {
	.close = chaining_close,
	.set_file = chaining_set_file,
	.read = chaining_read,
	.read_files = chaining_read_files,
	.write = chaining_write,
	.submit = chaining_submit,
	.reap = chaining_reap,
};

bool hh_start_chaining(struct hitchhike_queue *q)
{
	size_t depth = q->options.depth;
	struct hh_chains *c;

	if (q->chains)
		return true;
	c = calloc(1, sizeof(*c));
	if (!c)
		return false;
	c->tickets = calloc(depth, sizeof(*c->tickets));
	c->landed = calloc(depth, sizeof(*c->landed));
	c->reads = calloc(depth, sizeof(*c->reads));
	c->runs = calloc(depth, sizeof(*c->runs));
	c->files = calloc(depth, sizeof(*c->files));
	if (!c->tickets || !c->landed || !c->reads || !c->runs || !c->files ||
	    !hh_results_init(&c->results, depth)) {
		free_chains(c);
		return false;
	}

	for (size_t i = 1; i < depth; i++)
		c->tickets[i - 1].next_free = &c->tickets[i];
	c->free = c->tickets;
	q->chains = c;
	q->ops = &hh_chaining;
	return true;
}

struct hh_binding **hh_bindings(const struct hitchhike_queue *q)
{
	return &q->chains->bindings;
}
