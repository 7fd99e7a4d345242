// SPDX-License-Identifier: MIT
/* Builds a tree from its keys in order, in long writes. The file has one level after another. */
#include "load.h"

#include <algorithm>
#include <vector>

#include "keys.h"
#include "options.h"
#include "record.h"

namespace btree {
namespace {

/* Writes the pages of one level, from left to right. */
class Level {
public:
	Level(File &file, unsigned level, PageId first, uint64_t width)
		: file_(file), level_(level), next_(first), pages_(std::min<uint64_t>(width, 256))
	{
	}

	bool empty() const { return !used_; }
	Page &last() { return pages_[used_ - 1]; }

	Page &add()
	{
		if (used_ == pages_.size())
			write();

		Page &page = pages_[used_++];

		page = {};
		page.header = { 0, level_, 0, next_++ };
		return page;
	}

	void write()
	{
		for (size_t i = 0; i < used_; i++)
			file_.seal(pages_[i]);
		file_.write(pages_[0].header.id, pages_.data(), used_);
		used_ = 0;
	}

private:
	File &file_;
	uint16_t level_;
	PageId next_;
	std::vector<Page> pages_;
	size_t used_ = 0;
};

/* Give a new leaf its parent, and so on upward while that is new too. */
void link(std::vector<Level> &levels, uint64_t fanout, PageId child, Key least)
{
	for (size_t level = 1; level < levels.size(); level++) {
		Level &parents = levels[level];

		if (!parents.empty() && parents.last().header.count < fanout - 1) {
			Inner &inner = parents.last().inner;

			inner.keys[inner.header.count++] = least;
			inner.children[inner.header.count] = swip_of(child);
			return;
		}

		Inner &inner = parents.add().inner;

		inner.children[0] = swip_of(child);
		child = inner.header.id;
	}
}

/* The hashed keys in rising order. Each part of their range takes one pass over all records. */
class HashedKeys {
public:
	explicit HashedKeys(uint64_t records)
		: records_(records), parts_(std::min(divide_up(records, keys_a_part), most_parts))
	{
	}

	Key operator()()
	{
		while (used_ == keys_.size())
			gather();
		return keys_[used_++];
	}

private:
	static constexpr uint64_t keys_a_part = 2 << 20, most_parts = 32;

	void gather()
	{
		keys_.clear();
		keys_.reserve(records_ / parts_ / 16 * 17);
		for (uint64_t number = 0; number < records_; number++) {
			Key key = record_key(number, Order::hashed);

			if (__uint128_t{ key } * parts_ >> 64 == part_)
				keys_.push_back(key);
		}
		std::sort(keys_.begin(), keys_.end());
		used_ = 0;
		part_++;
	}

	uint64_t records_, parts_, part_ = 0;
	std::vector<Key> keys_;
	size_t used_ = 0;
};

} // namespace

void bulk_load(File &file, const Contents &contents, const std::function<Key()> &next_key)
{
	uint64_t records = contents.records;
	uint64_t per_leaf = std::max<uint64_t>(Leaf::capacity * contents.page_fill / 100, 1);
	uint64_t fanout = std::max<uint64_t>((Inner::capacity + 1) * contents.page_fill / 100, 3);
	uint64_t leaves = std::max<uint64_t>(divide_up(records, per_leaf), 1), pages = 1;
	std::vector<Level> levels;

	for (uint64_t width = leaves;; width = divide_up(width, fanout)) {
		levels.emplace_back(file, levels.size(), pages, width);
		pages += width;
		if (width == 1)
			break;
	}
	file.reset(pages, contents);

	for (uint64_t i = 0; i < leaves; i++) {
		Leaf &leaf = levels[0].add().leaf;

		leaf.header.count = std::min(per_leaf, records - i * per_leaf);
		for (size_t at = 0; at < leaf.header.count; at++) {
			leaf.keys[at] = next_key();
			leaf.values[at] = make_value(leaf.keys[at], 0);
		}
		link(levels, fanout, leaf.header.id, leaf.keys[0]);
	}
	for (Level &level : levels)
		level.write();
	file.flush();

	file.super.root = pages - 1;
	file.super.height = levels.size();
	file.mark(Superblock::loaded);
	file.publish();
}

void load_command(const Options &options)
{
	File file(options.path, options.creation());
	Contents contents = { options.records, unsigned(options.page_fill), options.order };
	bool reused = options.reuse && file.is_fresh(contents);

	if (!reused && contents.order == Order::hashed)
		bulk_load(file, contents, HashedKeys(contents.records));
	else if (!reused)
		bulk_load(file, contents, [key = Key{}]() mutable { return key++; });

	json_begin();
	json_count("version", 1);
	json_count("records", file.super.records);
	json_count("pages", file.super.pages);
	json_count("height", file.super.height);
	json_flag("reused", reused);
	json_end();
}

} // namespace btree
