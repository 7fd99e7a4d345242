// SPDX-License-Identifier: MIT
/* `serve run` */
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "serve.h"

struct run {
	const struct options *o;
	struct file_set set;
	struct order order;
	struct client *bulk, *urgent;
	struct tally warming, of_bulk, of_urgent;
	atomic_bool over;
	uint64_t evictions; /* within the window */
	struct window window;
};

static void shuffle(struct order *order, uint64_t seed)
{
	uint64_t random = random_state(seed, 0);

	order->files = allocate_pages(order->set->count * sizeof(*order->files), false, "Use fewer files.");
	for (uint64_t i = 0; i < order->set->count; i++) {
		uint64_t other = random_below(&random, i + 1);

		order->files[i] = order->files[other];
		order->files[other] = i;
	}
}

/* A client stands for another machine, which would not wait for this one's CPU. Only root may. */
static void go_first(int priority)
{
	pthread_setschedparam(pthread_self(), SCHED_FIFO, &(struct sched_param){ priority });
}

static void *ask_urgently(void *run)
{
	struct run *r = run;

	go_first(2);
	while (!r->over)
		ask(r->urgent, r->o->urgent, &r->of_urgent);
	return NULL;
}

static struct window_ios count_reads(void *run)
{
	const struct run *r = run;

	return (struct window_ios){ .reads = r->of_bulk.reads + r->of_urgent.reads };
}

/* With directio too: nginx reads what is left after its last whole buffer through the cache. */
static bool fills_the_cache(const struct options *o)
{
	return o->server != NGINX || !o->bridge;
}

static void ask_for_all(struct run *r)
{
	uint64_t at_most = fills_the_cache(r->o) ? r->set.count : UINT64_MAX;

	for (uint64_t left = r->o->operations;; r->evictions++) {
		ask(r->bulk, left < at_most ? left : at_most, &r->of_bulk);
		left = r->o->operations - r->of_bulk.done;
		if (!left)
			return;
		evict_files(&r->set);
	}
}

static void measure(struct run *r)
{
	pthread_t thread;

	/* Or the server would begin on a burst, and then wait while the rest of it is made. */
	if (r->o->bursts)
		go_first(1);
	timeline_start(&r->warming.progress, now_ns());
	ask(r->bulk, r->o->connections + (r->o->keep_open ? r->set.count : 0), &r->warming);
	ask(r->urgent, r->o->urgent, &r->warming);
	evict_files(&r->set);
	r->order.next = 0;

	window_init(&r->window, 1);
	window_enter(&r->window, count_reads, r);
	timeline_start(&r->of_bulk.progress, r->window.start.clock_ns);
	timeline_start(&r->of_urgent.progress, r->window.start.clock_ns);
	if (r->o->urgent && pthread_create(&thread, NULL, ask_urgently, r))
		die(STATUS_FAILED, "Raise 'ulimit -u'.", "cannot start a thread");
	ask_for_all(r);
	r->over = true;
	if (r->o->urgent)
		pthread_join(thread, NULL);
	window_leave(&r->window, count_reads, r);
}

static void report(struct run *r)
{
	uint64_t done = r->of_bulk.done + r->of_urgent.done;

	timeline_merge(&r->of_bulk.progress, &r->of_urgent.progress);
	json_begin();
	json_count("version", 1);
	json_count("files", r->set.count);
	json_count("operations", done);
	json_count("bytes", r->of_bulk.bytes + r->of_urgent.bytes);
	json_count("errors", r->warming.errors + r->of_bulk.errors + r->of_urgent.errors);
	json_flag("checked", !r->o->unchecked);
	json_count("evictions", r->evictions);
	json_real("ops_per_second", done / window_seconds(&r->window));
	json_bridge();
	json_latencies("latency_ns", &r->of_bulk.latency);
	json_latencies("urgent_latency_ns", &r->of_urgent.latency);
	json_timeline(&r->of_bulk.progress, &r->window);
	json_window(&r->window);
	json_end();
}

void run_command(const struct options *given)
{
	static struct options o;
	static struct run r = { .o = &o, .order.set = &r.set };
	struct server server;
	char *bridge;

	o = *given;
	/* The folder becomes the current one. */
	if (o.bridge && (bridge = realpath(o.bridge, NULL)) && !access(bridge, X_OK))
		o.bridge = bridge;
	r.set = open_files(o.folder);
	shuffle(&r.order, o.seed);

	server = start_server(&o, &r.set);
	r.bulk = open_client(&o, &r.order, server.port, o.connections, o.bursts);
	r.urgent = open_client(&o, &r.order, server.urgent_port, o.urgent, true);
	measure(&r);
	close_client(r.bulk);
	close_client(r.urgent);
	stop_server(&server);

	report(&r);
	if (r.warming.errors || r.of_bulk.errors || r.of_urgent.errors)
		die(STATUS_FAILED, "If the files are as they were made, this is the server's fault.",
		    "some answers had wrong bytes");
}
