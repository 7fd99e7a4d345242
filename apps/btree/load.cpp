// SPDX-License-Identifier: MIT
/* Builds a tree a level at a time from the leaves up, in long writes and constant memory. */
#include "load.h"

#include <algorithm>
#include <vector>

#include "json.h"
#include "options.h"
#include "record.h"

namespace btree {
namespace {

uint64_t divide_up(uint64_t count, uint64_t by)
{
	return (count + by - 1) / by;
}

/* Appends pages to the file. */
class Appender {
public:
	explicit Appender(File &file) : file_(file), pages_(256) {}

	Page &add(unsigned level, size_t count)
	{
		if (used_ == pages_.size())
			write();

		Page &page = pages_[used_++];

		page = {};
		page.header = { 0, uint16_t(level), uint16_t(count), file_.allocate() };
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
	std::vector<Page> pages_;
	size_t used_ = 0;
};

} // namespace

void bulk_load(File &file, uint64_t records, unsigned page_fill, Key stride)
{
	uint64_t per_leaf = std::max<uint64_t>(Leaf::capacity * page_fill / 100, 1);
	uint64_t fanout = std::max<uint64_t>((Inner::capacity + 1) * page_fill / 100, 3);
	std::vector<uint64_t> widths = { std::max<uint64_t>(divide_up(records, per_leaf), 1) };
	uint64_t pages = 1 + widths[0];
	Appender appender(file);

	while (widths.back() > 1)
		pages += widths.emplace_back(divide_up(widths.back(), fanout));
	file.reset(pages, page_fill);

	for (uint64_t i = 0; i < widths[0]; i++) {
		Leaf &leaf = appender.add(0, std::min(per_leaf, records - i * per_leaf)).leaf;

		for (size_t at = 0; at < leaf.header.count; at++) {
			leaf.keys[at] = (i * per_leaf + at) * stride;
			leaf.values[at] = make_value(leaf.keys[at], 0);
		}
	}

	PageId first_below = 1;
	Key span = per_leaf * stride; /* of the keys under a page of the level below */

	for (unsigned level = 1; level < widths.size(); level++) {
		uint64_t below = widths[level - 1];

		for (uint64_t child = 0; child < below; child += fanout) {
			Inner &inner = appender.add(level, std::min(fanout, below - child) - 1).inner;

			for (size_t at = 0; at <= inner.header.count; at++)
				inner.children[at] = swip_of(first_below + child + at);
			for (size_t at = 0; at < inner.header.count; at++)
				inner.keys[at] = (child + at + 1) * span;
		}
		first_below += below;
		span *= fanout;
	}
	appender.write();
	file.flush();

	file.super.root = pages - 1;
	file.super.height = widths.size();
	file.super.records = records;
	file.mark(Superblock::loaded);
	file.publish();
}

void load_command(const Options &options)
{
	File file(options.path, options.creation());
	bool reused = options.reuse && file.is_fresh(options.records, options.page_fill);

	if (!reused)
		bulk_load(file, options.records, options.page_fill, 1);

	Json json;

	json.count("records", file.super.records);
	json.count("pages", file.super.pages);
	json.count("height", file.super.height);
	json.flag("reused", reused);
}

} // namespace btree
