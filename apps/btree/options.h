/* SPDX-License-Identifier: MIT */
#pragma once

#include "store.h"

namespace btree {

enum class Distribution { uniform, zipfian, latest };
constexpr const char *distribution_names[] = { "uniform", "zipfian", "latest", nullptr };
constexpr const char *ycsb_names[] = { "A", "B", "C", "D", "E", "F", nullptr };

struct Options {
	const char *path = nullptr;
	Settings settings;

	uint64_t records = 0;
	uint64_t page_fill = 100;
	Order order = Order::hashed;
	bool overwrite = false, reuse = false;

	unsigned ycsb = 'C' - 'A';
	Distribution distribution = Distribution::zipfian;
	uint64_t operations = 0; /* zero: until the runtime is over */
	uint64_t runtime_ns = 10 * NS_PER_SECOND, ramp_ns = 0;
	uint64_t seed = 1;
	const char *place = "auto";

	File::Mode creation() const
	{
		if (reuse)
			return File::Mode::reload;
		return overwrite ? File::Mode::overwrite : File::Mode::create;
	}
};

/* The commands. Each prints one JSON object. */
void load_command(const Options &options);
void run_command(const Options &options);
void get_command(const Options &options);
void check_command(const Options &options);
void stress_command(const Options &options);

} // namespace btree
