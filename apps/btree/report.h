/* SPDX-License-Identifier: MIT */
/* The measured window of a crew's work, and the part of the JSON that tells how it ran. */
#pragma once

#include "worker.h"

namespace btree {

class Meter {
public:
	explicit Meter(Crew &crew) : crew_(crew) { window_init(&window_, 1); }

	/* Every thread calls each once, with no I/O in flight. */
	void start(Worker &worker);
	void stop(Worker &worker);

	const window &measured() const { return window_; }
	double seconds() const { return window_seconds(&window_); }
	void report(const Settings &settings) const;

private:
	static window_ios count(void *meter);

	Crew &crew_;
	window window_;
	std::atomic<uint64_t> reads_{ 0 }, writes_{ 0 };
};

} // namespace btree
