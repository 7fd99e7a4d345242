/* SPDX-License-Identifier: MIT */
#pragma once

#include "store.h"

namespace btree {

enum class Distribution { uniform, zipfian, latest };
constexpr const char *distribution_names[] = { "uniform", "zipfian", "latest" };

struct Options {
	void (*command)(const Options &) = nullptr;
	const char *path = nullptr;
	Settings settings;

	uint64_t records = 0;
	uint64_t page_fill = 100;
	Order order = Order::hashed;
	bool overwrite = false, reuse = false;

	char ycsb = 'C';
	Distribution distribution = Distribution::zipfian;
	uint64_t operations = 0; /* zero: until the runtime is over */
	double runtime = 10, ramp = 0;
	uint64_t seed = 1;

	File::Mode creation() const
	{
		if (reuse)
			return File::Mode::reload;
		return overwrite ? File::Mode::overwrite : File::Mode::create;
	}
};

Options parse_options(int argc, char **argv);

/* The commands. Each prints one JSON object. */
void load_command(const Options &options);
void run_command(const Options &options);
void check_command(const Options &options);
void stress_command(const Options &options);

} // namespace btree
