// SPDX-License-Identifier: MIT
/*
 * `btree stress`: seeded random operations, each held against a std::map.
 *
 * Key k belongs to task k mod the number of tasks, over all threads. So each
 * task knows exactly what its own keys hold, while all share every leaf.
 */
#include <map>

#include "load.h"
#include "options.h"
#include "record.h"
#include "report.h"

namespace btree {
namespace {

/* Loaded keys lie this far apart, which leaves room for inserts everywhere. */
constexpr Key stride = 7;
constexpr const char *not_your_fault = "This is a fault in btree, the kernel or the drive.";

/* What one task knows. */
class Model {
public:
	Model(const Options &options, uint64_t self, uint64_t tasks)
		: options_(options), self_(self), tasks_(tasks), random_(options.seed, self),
		  range_(std::max(options.records * stride, options.operations) / tasks + 1)
	{
	}

	void loaded(Key key) { versions_[key] = 0; }
	size_t size() const { return versions_.size(); }

	Task operate(Worker &worker, uint64_t operations);
	Task look_up_all(Worker &worker);

private:
	Key pick()
	{
		/* Some at the very top, where a careless successor would wrap around. */
		if (!random_.below(100)) {
			Key top = UINT64_MAX - (UINT64_MAX - self_) % tasks_;

			return top - random_.below(8) * tasks_;
		}
		return random_.below(range_) * tasks_ + self_;
	}

	void expect(bool right, const char *operation, Key key) const
	{
		if (!right)
			die(STATUS_FAILED, not_your_fault,
			    "%s: %s at key %lu disagrees with the map (seed %lu)", options_.path,
			    operation, key, options_.seed);
	}

	const Options &options_;
	uint64_t self_, tasks_;
	Random random_;
	uint64_t range_;
	std::map<Key, uint64_t> versions_;
};

Task Model::operate(Worker &worker, uint64_t operations)
{
	for (; operations; operations--) {
		uint64_t dice = random_.below(100);
		Key key = pick();
		auto known = versions_.lower_bound(key);
		bool present = known != versions_.end() && known->first == key;
		Value value;

		if (dice < 50) {
			value = make_value(key, versions_[key] = random_.next());

			bool found = co_await worker.put(key, value);

			expect(found == present, "put", key);
		} else if (dice < 75) {
			bool found = co_await worker.get(key, value);

			expect(found == present && (!found || value == make_value(key, known->second)),
			       "get", key);
		} else if (dice < 90) {
			bool found = co_await worker.erase(key);

			expect(found == present, "erase", key);
			versions_.erase(key);
		} else {
			uint64_t limit = 1 + random_.below(100), visits = 0;
			Key previous = 0;
			auto visit = [&](Key found, const Value &stored) {
				bool ordered = visits++ ? found > previous : found >= key;
				bool due = known != versions_.end() && known->first <= found;

				expect(ordered && intact(found, stored), "scan", found);
				expect(due == (found % tasks_ == self_), "scan", found);
				if (due)
					expect(stored == make_value(known->first, known->second), "scan",
					       found);
				std::advance(known, due);
				previous = found;
			};
			uint64_t seen = co_await worker.scan(key, limit, visit);

			expect(seen == visits && (seen == limit || known == versions_.end()), "scan", key);
		}
		if (worker.turn_is_over())
			co_await worker.yield();
	}
}

Task Model::look_up_all(Worker &worker)
{
	Value value;

	for (auto entry = versions_.begin(); entry != versions_.end(); ++entry) {
		bool found = co_await worker.get(entry->first, value);

		expect(found && value == make_value(entry->first, entry->second), "a later get",
		       entry->first);
	}
}

Task count_records(Worker &worker, bool counts, uint64_t &records)
{
	auto ignore = [](Key, const Value &) {};

	if (counts)
		records = co_await worker.scan(0, UINT64_MAX, ignore);
}

/* Open the store, and work on it until it is closed again. */
void work(const Options &options, std::vector<Model> &models, uint64_t operations)
{
	Store store(options.path, File::Mode::write, options.settings);

	Crew(store, Crew::writing).run([&](Worker &worker, unsigned thread) {
		worker.run([&](unsigned task) {
			uint64_t self = thread * store.settings.tasks + task;

			return models[self].operate(worker, share_of(operations, self, models.size()));
		});
	});
}

/* Open it once more: it must have the maps' records and no others. */
void compare(const Options &options, std::vector<Model> &models)
{
	Store store(options.path, File::Mode::read, options.settings);
	Crew crew(store, Crew::reading);
	Meter meter(crew);
	uint64_t expected = 0, scanned = 0;

	crew.run([&](Worker &worker, unsigned thread) {
		Model *own = &models[thread * store.settings.tasks];

		meter.start(worker);
		worker.run([&](unsigned task) { return own[task].look_up_all(worker); });
		worker.run([&](unsigned task) { return count_records(worker, !thread && !task, scanned); });
		meter.stop(worker);
	});
	for (const Model &model : models)
		expected += model.size();
	if (scanned != expected || store.records != expected)
		die(STATUS_FAILED, not_your_fault,
		    "%s has %lu records and claims %lu, but the map has %lu (seed %lu)", options.path,
		    scanned, store.records.load(), expected, options.seed);

	json_begin();
	json_count("version", 1);
	json_count("operations", options.operations);
	json_count("records", expected);
	json_count("pages", store.file.super.pages);
	json_count("height", store.height);
	meter.report(store.settings);
	json_end();
}

} // namespace

void stress_command(const Options &given)
{
	Options options = given;
	uint64_t tasks = options.settings.usable_tasks() * options.settings.threads;
	std::vector<Model> models;

	if (!options.operations)
		options.operations = 100'000;
	{
		File file(options.path, options.creation());
		hitchhike_error why;

		/* An engine that is refused must not cost what the path holds. */
		if (hitchhike_try_backend(file.fd(), options.settings.engine, &why) < 0)
			die(STATUS_REFUSED, why.remedy, "%s", why.cause);
		bulk_load(file, { options.records, unsigned(options.page_fill), Order::ordered },
			  [number = Key{}]() mutable { return number++ * stride; });
	}
	for (uint64_t self = 0; self < tasks; self++)
		models.emplace_back(options, self, tasks);
	for (Key key = 0; key < options.records * stride; key += stride)
		models[key % tasks].loaded(key);
	work(options, models, options.operations / 2);
	work(options, models, options.operations - options.operations / 2);
	compare(options, models);
}

} // namespace btree
