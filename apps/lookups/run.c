// SPDX-License-Identifier: MIT
/* `lookups run` */
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "lookups.h"
#include "new_file.h"
#include "util.h"

#define LESS_MEMORY "Lower --in-flight."

HITCHHIKE_EMBED(step_object, STEP_OBJECT);

struct run {
	const struct options *o;
	struct hitchhike_queue *queue;
	int binding;
	uint64_t first_keys; /* how many keys a lookup can begin with */
	uint32_t block_size;
	struct lookup blank; /* all of a first state but its key */

	/* One of each for every lookup in flight. A request's tag is its index. */
	char *buffers;
	uint64_t *began_ns;
	struct hitchhike_request *requests;
	struct hitchhike_completion *completions;

	uint64_t random, begun, done, found, checksum, reads;
	struct histogram latency;
	struct timeline progress;
	struct window window;
};

static void read_header(struct run *r, int fd)
{
	const struct header *header = (const struct header *)r->buffers;
	const struct options *o = r->o;
	struct hitchhike_geometry geometry;
	struct hitchhike_error error;
	uint64_t records = 0;

	if (hitchhike_get_geometry(fd, &geometry, &error))
		die(STATUS_REFUSED, error.remedy, "%s: %s", o->path, error.cause);
	if (geometry.block_size > HITCHHIKE_STEP_SIZE)
		die(STATUS_REFUSED, "Use a drive with smaller ones.",
		    "%s has blocks of %" PRIu64 " bytes", o->path, geometry.block_size);
	if (pread(fd, r->buffers, HEADER_SIZE, 0) < 0)
		die(STATUS_FAILED, CHECK_THE_DRIVE, "cannot read %s: %m", o->path);
	if (!memcmp(header->magic, INDEX_MAGIC, sizeof(header->magic)) &&
	    header->levels - 1 < MOST_LEVELS && header->fanout - 2 < NODE_KEYS - 1)
		records = record_count(header->levels, header->fanout);
	if (!records)
		die(STATUS_REFUSED, "Check the path. 'lookups load' makes an index.",
		    "%s is not an index", o->path);
	if (o->range > records)
		die(STATUS_REFUSED, "Lower --range.", "%s has only %" PRIu64 " records", o->path,
		    records);

	r->first_keys = records - o->range + 1;
	r->block_size = geometry.block_size > sizeof(struct node) ? geometry.block_size :
								    sizeof(struct node);
	r->blank = (struct lookup){
		.wanted = o->range,
		.level = header->levels,
		.block_mask = r->block_size - 1,
		.padding = o->padding,
	};
}

static void bind_step(struct run *r, int fd)
{
	const struct options *o = r->o;
	const struct hitchhike_options options = {
		.backend = o->engine,
		.buffers = r->buffers,
		.buffers_size = o->in_flight * HITCHHIKE_CHAIN_SIZE,
		.depth = o->in_flight,
		.merge = o->merge,
	};
	const struct hitchhike_binding binding = {
		.step = lookup_step,
		.object = step_object,
		.object_size = step_object_end - step_object,
		.place = o->place,
		.state_size = sizeof(struct lookup),
		.patience_ns = o->patience_ns,
	};
	struct hitchhike_error error;

	if (hitchhike_open(&r->queue, fd, &options, &error) ||
	    (r->binding = hitchhike_bind(r->queue, 0, &binding, &error)) < 0)
		die(STATUS_REFUSED, error.remedy, "%s: %s", o->path, error.cause);
}

static inline struct lookup *lookup_at(const struct run *r, uint64_t index)
{
	return (struct lookup *)(r->buffers + index * HITCHHIKE_CHAIN_SIZE + HITCHHIKE_STEP_SIZE);
}

/* Begin a lookup in the place of each completion, as far as any are left to make. */
static void begin(struct run *r, uint64_t count, uint64_t now)
{
	if (count > r->o->operations - r->begun)
		count = r->o->operations - r->begun;
	for (uint64_t i = 0; i < count; i++) {
		uint64_t index = r->completions[i].tag;
		struct lookup *lookup = lookup_at(r, index);

		*lookup = r->blank;
		lookup->key = random_below(&r->random, r->first_keys);
		r->began_ns[index] = now;
		r->requests[i].buffer = r->buffers + index * HITCHHIKE_CHAIN_SIZE;
		r->requests[i].tag = index;
	}
	r->begun += count;
	hitchhike_chase(r->queue, r->binding, r->requests, count);
}

static void tally(struct run *r, uint64_t count, uint64_t now)
{
	for (uint64_t i = 0; i < count; i++) {
		const struct hitchhike_completion *completion = &r->completions[i];
		const struct lookup *lookup = lookup_at(r, completion->tag);

		if (completion->result < 0)
			die(STATUS_FAILED, CHECK_THE_DRIVE, "%s: a lookup failed: %s", r->o->path,
			    strerror(-completion->result));
		r->reads += completion->result;
		r->found += !lookup->wanted;
		/* With the key, so that another lookup's answer does not pass. */
		r->checksum += lookup->sum * (2 * lookup->key + 1);
		histogram_add(&r->latency, now - r->began_ns[completion->tag]);
	}
	r->done += count;
	timeline_add(&r->progress, now, count);
}

static struct window_ios count_reads(void *run)
{
	return (struct window_ios){ .reads = ((struct run *)run)->reads };
}

static void measure(struct run *r)
{
	const struct options *o = r->o;

	for (uint64_t i = 0; i < o->in_flight; i++) {
		r->requests[i].offset = HEADER_SIZE;
		r->requests[i].length = r->block_size;
		r->completions[i].tag = i;
	}
	r->random = random_state(o->seed, 0);
	window_init(&r->window, 1);
	window_enter(&r->window, count_reads, r);
	timeline_start(&r->progress, r->window.start.clock_ns);

	begin(r, o->in_flight, now_ns());
	while (r->done < o->operations) {
		int count = hitchhike_reap(r->queue, r->completions, o->merge, o->in_flight);
		uint64_t now = now_ns();

		if (count < 0)
			die(STATUS_FAILED, "See the kernel log.", "cannot reap: %s", strerror(-count));
		tally(r, count, now);
		begin(r, count, now);
	}
	window_leave(&r->window, count_reads, r);
}

/* From the keys alone, with neither the drive nor the step. */
static uint64_t right_checksum(const struct run *r)
{
	uint64_t random = random_state(r->o->seed, 0), checksum = 0;

	for (uint64_t i = 0; i < r->o->operations; i++) {
		uint64_t key = random_below(&random, r->first_keys), sum = 0;

		for (uint64_t end = key + r->o->range; key < end; key++)
			sum += number_of(key);
		checksum += sum * (2 * key + 1);
	}
	return checksum;
}

static void report(const struct run *r)
{
	json_begin();
	json_count("version", 1);
	json_text("engine", hitchhike_backend(r->queue));
	json_text("place", hitchhike_place(r->queue, r->binding));
	json_count("levels", r->blank.level);
	json_count("in_flight", r->o->in_flight);
	json_count("merge", r->o->merge);
	json_break();
	json_count("operations", r->done);
	json_count("found", r->found);
	/* Folded, so that it is exact as a double. */
	json_count("checksum", (uint32_t)(r->checksum ^ r->checksum >> 32));
	json_real("ops_per_second", r->done / window_seconds(&r->window));
	json_latencies("latency_ns", &r->latency);
	json_timeline(&r->progress, &r->window);
	json_window(&r->window);
	json_end();
}

void run_command(const struct options *o)
{
	static struct run r;
	int fd = open(o->path, O_RDONLY | O_DIRECT | O_NONBLOCK | O_CLOEXEC);

	/* Without O_NONBLOCK a FIFO would hang, and with it io_uring would not wait. */
	if (fd < 0 || fcntl(fd, F_SETFL, O_DIRECT))
		die(STATUS_REFUSED, "Name an index on a drive, or on a file system that has O_DIRECT.",
		    "cannot open %s: %m", o->path);
	r.o = o;
	r.buffers = allocate_pages(o->in_flight * HITCHHIKE_CHAIN_SIZE, true, LESS_MEMORY);
	r.began_ns = allocate_pages(o->in_flight * sizeof(*r.began_ns), false, LESS_MEMORY);
	r.requests = allocate_pages(o->in_flight * sizeof(*r.requests), false, LESS_MEMORY);
	r.completions = allocate_pages(o->in_flight * sizeof(*r.completions), false, LESS_MEMORY);

	read_header(&r, fd);
	bind_step(&r, fd);
	measure(&r);
	if (r.found != r.done || r.checksum != right_checksum(&r))
		die(STATUS_FAILED, LOAD_ANEW, "%s gave wrong answers, and %" PRIu64 " lookups found none",
		    o->path, r.done - r.found);
	report(&r);
	hitchhike_close(r.queue);
}
