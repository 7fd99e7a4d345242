/* SPDX-License-Identifier: MIT */
/*
 * YCSB's Zipfian ranks, with its exponent of 0.99. The method is from Gray and
 * others, "Quickly generating billion-record synthetic databases" (SIGMOD 1994).
 */
#pragma once

#include <algorithm>
#include <cmath>

#include "common.h"

namespace btree {

class Zipf {
public:
	explicit Zipf(uint64_t items) { grow(items); }

	/* Rank this many items from now on, which are no fewer than before. */
	void grow(uint64_t items)
	{
		if (items == items_)
			return;
		items_ = items;
		while (terms_ < std::min(items, most_terms))
			head_ += std::pow(++terms_, -theta);
		sum_ = head_ + integral(items + 0.5) - integral(terms_ + 0.5);
		if (items > 2)
			eta_ = (1 - std::pow(2.0 / items, 1 - theta)) / (1 - first_two_ / sum_);
	}

	/* Zero is the likeliest. */
	uint64_t rank(Random &random) const
	{
		double u = random.fraction();

		if (u * sum_ < first_two_)
			return u * sum_ >= 1;
		return std::min<uint64_t>(items_ * std::pow(eta_ * u - eta_ + 1, 1 / (1 - theta)),
					  items_ - 1);
	}

private:
	static constexpr double theta = 0.99;
	/* Of the sum of i^-theta. For the rest, an integral is right to seven digits. */
	static constexpr uint64_t most_terms = 1000;

	static double integral(double x) { return std::pow(x, 1 - theta) / (1 - theta); }

	uint64_t items_ = 0, terms_ = 0;
	double head_ = 0, sum_ = 0, eta_ = 0;
	double first_two_ = 1 + std::pow(2, -theta);
};

} // namespace btree
