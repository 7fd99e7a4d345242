// SPDX-License-Identifier: MIT
/* `btree check`: the tasks scan the whole key space between them. */
#include "keys.h"
#include "options.h"
#include "record.h"
#include "worker.h"

namespace btree {
namespace {

struct Census {
	const char *path;
	uint64_t records = 0, updated = 0;
};

/* The keys from `from` to `last`. */
Task check_range(Worker &worker, Census &census, Key from, Key last)
{
	bool done = false;
	auto visit = [&](Key key, const Value &value) {
		if (done || key > last) {
			done = true;
			return;
		}
		if (key < from || !intact(key, value))
			die(STATUS_FAILED, load_anew, "%s: the record with key %lu is wrong", census.path, key);
		census.records++;
		census.updated += version_of(value) != 0;
		done = key == last;
		from = key + 1;
	};

	while (!done) {
		uint64_t seen = co_await worker.scan(from, Leaf::capacity, visit);

		done = done || seen < Leaf::capacity;
	}
}

} // namespace

void check_command(const Options &options)
{
	Store store(options.path, File::Mode::read, options.settings);
	const Superblock &super = store.file.super;
	uint64_t tasks = std::clamp<uint64_t>(super.records, 1, store.settings.tasks);
	Census census{ options.path };

	store.settings.tasks = tasks; /* so that no range is empty */
	Crew(store, Crew::reading).run([&](Worker &worker, unsigned) {
		worker.run([&](unsigned task) {
			Key last = task + 1 < tasks ? part_start(super, task + 1, tasks) - 1 : UINT64_MAX;

			return check_range(worker, census, part_start(super, task, tasks), last);
		});
	});
	if (census.records != super.records)
		die(STATUS_FAILED, load_anew, "%s has %lu records, and its superblock at offset 0 says %lu",
		    options.path, census.records, super.records);

	json_begin();
	json_count("version", 1);
	json_count("records", census.records);
	json_count("updated", census.updated);
	json_count("pages", super.pages);
	json_count("height", super.height);
	json_end();
}

} // namespace btree
