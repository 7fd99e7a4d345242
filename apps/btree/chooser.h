/* SPDX-License-Identifier: MIT */
/* Which record an operation goes to, by the definitions of YCSB's core workload. */
#pragma once

#include <atomic>
#include <mutex>
#include <queue>

#include "keys.h"
#include "options.h"
#include "zipf.h"

namespace btree {

/* Numbers the new records, whose inserts end in any order. */
class Records {
public:
	explicit Records(uint64_t loaded) : loaded(loaded), present_(loaded), next_(loaded) {}

	/* Every record below this number is in the tree. */
	uint64_t present() const { return present_.load(std::memory_order_acquire); }

	uint64_t fresh() { return next_.fetch_add(1, std::memory_order_relaxed); }

	void inserted(uint64_t number)
	{
		std::lock_guard guard(mutex_);
		uint64_t end = present();

		for (early_.push(number); !early_.empty() && early_.top() == end; end++)
			early_.pop();
		present_.store(end, std::memory_order_release);
	}

	/* Those that were there when the run began. */
	const uint64_t loaded;

private:
	alignas(64) std::atomic<uint64_t> present_;
	std::atomic<uint64_t> next_;
	std::mutex mutex_;
	std::priority_queue<uint64_t, std::vector<uint64_t>, std::greater<>> early_;
};

/* One thread's choice among the records that are certain to be there. */
class Chooser {
public:
	/* `inserts` is how many the run is expected to make. */
	Chooser(const Records &records, Distribution distribution, uint64_t inserts)
		: records_(records), distribution_(distribution),
		  places_(records.loaded + 2 * inserts + 1),
		  zipf_(distribution == Distribution::zipfian ? ranked_items : records.loaded)
	{
	}

	uint64_t next(Random &random)
	{
		if (distribution_ == Distribution::uniform)
			return random.below(records_.loaded);

		uint64_t present = records_.present();

		if (distribution_ == Distribution::latest) {
			zipf_.grow(present);
			return present - 1 - zipf_.rank(random);
		}
		for (;;)
			if (uint64_t number = ycsb_hash(zipf_.rank(random)) % places_; number < present)
				return number;
	}

private:
	/* Whatever the size of the store. So the long tail of ranks falls evenly on all records. */
	static constexpr uint64_t ranked_items = 10'000'000'000;

	const Records &records_;
	Distribution distribution_;
	/* With room for the inserts, so that they do not change which records are popular. */
	uint64_t places_;
	Zipf zipf_;
};

} // namespace btree
