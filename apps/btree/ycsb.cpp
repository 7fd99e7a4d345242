// SPDX-License-Identifier: MIT
/* `btree run`: the core workloads of YCSB. */
#include <csignal>
#include <mutex>

#include "chooser.h"
#include "options.h"
#include "record.h"
#include "report.h"

namespace btree {
namespace {

enum Kind { read, update, insert, scan, read_modify_write, kinds };
constexpr const char *kind_names[kinds] = { "read", "update", "insert", "scan",
					    "read_modify_write" };

constexpr struct Mix {
	unsigned percent; /* of the usual kind */
	Kind usual, other;

	uint64_t inserts(uint64_t operations) const
	{
		return other == insert ? operations * (100 - percent) / 100 : 0;
	}
} mixes[] = {
	{ 50, read, update },		 // A
	{ 95, read, update },		 // B
	{ 100, read, read },		 // C
	{ 95, read, insert },		 // D
	{ 95, scan, insert },		 // E
	{ 50, read, read_modify_write }, // F
};
constexpr uint64_t longest_scan = 100;

std::atomic<bool> interrupted;

/* The first signal ends the run and closes the store. A second has its usual effect. */
void close_on_signals()
{
	struct sigaction action = {};

	action.sa_handler = [](int) { interrupted = true; };
	action.sa_flags = SA_RESETHAND | SA_RESTART;
	sigaction(SIGINT, &action, nullptr);
	sigaction(SIGTERM, &action, nullptr);
}

struct Tally {
	histogram latency = {};
	timeline progress = {};
	uint64_t done[kinds] = {};

	void add(const Tally &other)
	{
		histogram_merge(&latency, &other.latency);
		timeline_merge(&progress, &other.progress);
		for (int kind = 0; kind < kinds; kind++)
			done[kind] += other.done[kind];
	}
};

/* One thread's share of the workload. */
class Client {
public:
	Client(const Options &options, const Superblock &loaded, Records &records, Worker &worker,
	       unsigned thread)
		: options_(options), mix_(mixes[options.ycsb]), loaded_(loaded), records_(records),
		  chooser_(records, options.distribution, mix_.inserts(options.operations)),
		  worker_(worker), thread_(thread), random_(options.seed, thread)
	{
	}

	/* Fill a cache of this many pages from all over the store, with the other threads. */
	void preload(uint64_t frames)
	{
		uint64_t next = thread_, parts = std::min(frames, loaded_.pages);

		worker_.run([&](unsigned) { return touch(next, parts, parts == loaded_.pages); });
	}

	/* Make this many operations, over all threads. */
	Tally run_count(uint64_t operations, uint64_t origin_ns = now_ns())
	{
		return run(share_of(operations, thread_, options_.settings.threads), UINT64_MAX,
			   origin_ns);
	}

	Tally run_time(uint64_t ns, uint64_t origin_ns = now_ns())
	{
		return run(UINT64_MAX, now_ns() + ns, origin_ns);
	}

private:
	Tally run(uint64_t operations, uint64_t deadline, uint64_t origin_ns)
	{
		Tally tally;

		timeline_start(&tally.progress, origin_ns);
		left_ = operations;
		worker_.run([&](unsigned) { return operate(deadline, tally); });
		return tally;
	}

	/* Read the first leaf in each part of the keys, or if the store fits, all its leaves. */
	Task touch(uint64_t &next, uint64_t parts, bool fits)
	{
		Key reached = 0;
		auto visit = [&](Key key, const Value &) { reached = key; };

		while (next < parts && !interrupted) {
			Key from = part_start(loaded_, next, parts);
			Key end = next + 1 < parts ? part_start(loaded_, next + 1, parts) : UINT64_MAX;

			next += options_.settings.threads;
			do {
				if (!co_await worker_.scan(from, fits ? Leaf::capacity : 1, visit))
					break;
				from = reached + 1;
			} while (fits && reached < end);
		}
	}

	Task operate(uint64_t deadline, Tally &tally);

	void expect(bool right, Key key) const
	{
		if (!right) [[unlikely]]
			die(STATUS_FAILED, "Run on a store that 'btree load' made.",
			    "%s: the record with key %lu is not as it was written", options_.path, key);
	}

	const Options &options_;
	const Mix mix_;
	const Superblock &loaded_;
	Records &records_;
	Chooser chooser_;
	Worker &worker_;
	unsigned thread_;
	Random random_;
	uint64_t left_ = 0;
};

Task Client::operate(uint64_t deadline, Tally &tally)
{
	Value value;
	Key key;
	bool first;
	auto visit = [&](Key found, const Value &stored) {
		value = stored;
		expect((first ? found == key : found >= key) && key_of(value) == found, key);
		first = false;
		key = found + 1;
	};

	for (uint64_t start = now_ns(); left_ && start < deadline && !interrupted;) {
		Kind kind = random_.below(100) < mix_.percent ? mix_.usual : mix_.other;
		uint64_t number = kind == insert ? records_.fresh() : chooser_.next(random_);

		left_--;
		key = record_key(number, loaded_.order);
		if (kind == read || kind == read_modify_write) {
			bool found = co_await worker_.get(key, value);

			expect(found && key_of(value) == key, key);
		}
		if (kind == scan) {
			uint64_t length = 1 + random_.below(longest_scan);
			/* Ordered keys have no gap below present(). A hashed one may be the last. */
			uint64_t certain = loaded_.order == Order::hashed ?
						   1 :
						   std::min(length, records_.present() - number);

			first = true;

			uint64_t seen = co_await worker_.scan(key, length, visit);

			expect(seen >= certain, key);
		} else if (kind != read) {
			value = make_value(key, kind == insert ? 0 :
						kind == update ? random_.next() :
								 version_of(value) + 1);

			bool found = co_await worker_.put(key, value);

			expect(found == (kind != insert), key);
			if (kind == insert)
				records_.inserted(number);
		}

		uint64_t end = now_ns();

		histogram_add(&tally.latency, end - start);
		timeline_add(&tally.progress, end, 1);
		tally.done[kind]++;
		start = end;
		if (worker_.turn_is_over()) {
			co_await worker_.yield();
			start = now_ns();
		}
	}
}

void report(const Options &options, const Store &store, const Meter &meter, const Tally &tally)
{
	json_begin();
	json_count("version", 1);
	json_text("ycsb", ycsb_names[options.ycsb]);
	json_text("distribution", distribution_names[static_cast<int>(options.distribution)]);
	json_text("insert_order", order_names[static_cast<int>(store.file.super.order)]);
	json_count("seed", options.seed);
	json_count("records", store.records);
	json_count("pages", store.file.super.pages);
	json_count("operations", tally.latency.count);
	json_real("seconds", meter.seconds());
	json_real("ops_per_second", tally.latency.count / meter.seconds());
	json_open("mix");
	for (int kind = 0; kind < kinds; kind++)
		json_count(kind_names[kind], tally.done[kind]);
	json_close();
	json_latencies("latency_ns", &tally.latency);
	json_timeline(&tally.progress, &meter.measured());
	meter.report(store.settings);
	json_end();
}

} // namespace

void run_command(const Options &options)
{
	bool writes = mixes[options.ycsb].other != read;
	Store store(options.path, writes ? File::Mode::write : File::Mode::read, options.settings);
	const Superblock loaded = store.file.super;
	uint64_t frames = store.pool.frames().size();

	if (!loaded.records)
		die(STATUS_REFUSED, "Run on a store that 'btree load' made.", "%s has no records",
		    options.path);

	Records records(loaded.records);
	Crew crew(store, writes ? Crew::writing : Crew::reading);
	Meter meter(crew);
	Tally total;
	std::mutex total_mutex;

	close_on_signals();
	crew.run([&](Worker &worker, unsigned thread) {
		Client client(options, loaded, records, worker, thread);

		/* Fill the pool, then let the workload decide what is hot and what is dirty. */
		client.preload(frames);
		crew.team.meet();
		if (options.operations)
			client.run_count(std::min(options.operations, 2 * frames));
		if (options.ramp_ns)
			client.run_time(options.ramp_ns);

		meter.start(worker);
		uint64_t origin_ns = meter.measured().start.clock_ns;
		Tally tally = options.operations ? client.run_count(options.operations, origin_ns) :
						   client.run_time(options.runtime_ns, origin_ns);
		meter.stop(worker);

		std::lock_guard guard(total_mutex);

		total.add(tally);
	});
	if (interrupted)
		die(STATUS_INTERRUPTED, "The store is whole, and can be used again.", "interrupted");
	report(options, store, meter, total);
}

} // namespace btree
