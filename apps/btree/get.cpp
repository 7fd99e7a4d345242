// SPDX-License-Identifier: MIT
/* `btree get`: lookups with no cache, each of which is one chain of reads. */
#include <cerrno>
#include <cstring>
#include <vector>

#include "keys.h"
#include "options.h"
#include "record.h"
#include "step.h"

HITCHHIKE_EMBED(step_object, STEP_OBJECT);

namespace btree {
namespace {

static_assert(offsetof(step_page, id) == offsetof(Header, id) &&
	      offsetof(step_page, keys) == offsetof(Inner, keys) &&
	      offsetof(step_page, children) == offsetof(Inner, children) &&
	      sizeof(step_page) == sizeof(Inner));

struct Chain {
	Page page;
	descent state;
};

static_assert(sizeof(Chain) == HITCHHIKE_CHAIN_SIZE);

const Value *value_in(const Leaf &leaf, Key key)
{
	size_t at = leaf.place(key);

	return leaf.holds(at, key) ? &leaf.values[at] : nullptr;
}

class Getter {
public:
	Getter(const Options &options)
		: options_(options), file_(options.path, File::Mode::read), random_(options.seed, 0),
		  requests_(options.settings.tasks), completions_(options.settings.tasks)
	{
		size_t size = requests_.size() * sizeof(Chain);

		chains_ = static_cast<Chain *>(allocate_pages(size, true, "Lower --tasks."));
		bind(size);
	}
	~Getter() { hitchhike_close(queue_); }

	void run();
	void report() const;

private:
	void bind(size_t size);
	void begin(uint64_t count);
	void check(Chain &chain, int32_t result);
	const Value *get_carefully(Page &page, Key key);

	const Options &options_;
	File file_;
	Random random_;
	Chain *chains_;
	std::vector<hitchhike_request> requests_;
	std::vector<hitchhike_completion> completions_;
	hitchhike_queue *queue_ = nullptr;
	int binding_ = -1;
	uint64_t begun_ = 0, done_ = 0, checksum_ = 0, reads_ = 0;
	window window_;
};

void Getter::bind(size_t size)
{
	const hitchhike_options queue = {
		.backend = options_.settings.engine,
		.buffers = chains_,
		.buffers_size = size,
		.depth = requests_.size(),
		.merge = options_.settings.merge,
	};
	const hitchhike_binding binding = {
		.step = descend,
		.object = step_object,
		.object_size = size_t(step_object_end - step_object),
		.place = options_.place,
		.state_size = sizeof(descent),
	};
	hitchhike_error error;

	if (hitchhike_open(&queue_, file_.fd(), &queue, &error) ||
	    (binding_ = hitchhike_bind(queue_, 0, &binding, &error)) < 0)
		die(STATUS_REFUSED, error.remedy, "%s: %s", file_.path(), error.cause);
}

/* Begin a lookup in the place of each completion, as far as any are left to make. */
void Getter::begin(uint64_t count)
{
	const Superblock &super = file_.super;

	count = std::min(count, options_.operations - begun_);
	for (uint64_t i = 0; i < count; i++) {
		uint64_t tag = completions_[i].tag;
		Key key = record_key(random_.below(super.records), super.order);

		chains_[tag].state = { key, super.root, super.height - 1 };
		requests_[i] = { super.root * page_size, &chains_[tag], page_size, 0, tag };
	}
	begun_ += count;
	hitchhike_chase(queue_, binding_, requests_.data(), count);
}

/* With every page verified, so that a damaged one is named. */
const Value *Getter::get_carefully(Page &page, Key key)
{
	PageId id = file_.super.root;

	for (unsigned level = file_.super.height - 1;; level--) {
		ssize_t got = pread(file_.fd(), &page, page_size, id * page_size);

		reads_++;
		file_.check_transfer("read", id, got < 0 ? -errno : got);
		file_.verify(page, id, level);
		if (!level)
			return value_in(page.leaf, key);
		id = id_of(page.inner.children[rank(page.inner.keys, page.header.count, key)]);
	}
}

/* A key in a sound leaf is the answer, by whichever way it was reached. Nothing else is. */
void Getter::check(Chain &chain, int32_t result)
{
	const Value *value = nullptr;
	Key key = chain.state.key;

	reads_ += std::max(result, 0);
	if (result > 0 && !file_.fault(chain.page, chain.state.id, 0))
		value = value_in(chain.page.leaf, key);
	if (!value)
		value = get_carefully(chain.page, key);
	if (!value || !intact(key, *value))
		die(STATUS_FAILED, load_anew, "%s: the record with key %lu is %s", file_.path(), key,
		    value ? "wrong" : "missing");
	checksum_ += value->back();
}

void Getter::run()
{
	auto count_reads = [](void *reads) { return window_ios{ *static_cast<uint64_t *>(reads) }; };

	if (!file_.super.records)
		die(STATUS_REFUSED, "Load some.", "%s has no records", file_.path());
	for (size_t i = 0; i < completions_.size(); i++)
		completions_[i].tag = i;
	window_init(&window_, 1);
	window_enter(&window_, count_reads, &reads_);
	for (begin(completions_.size()); done_ < options_.operations;) {
		int count = hitchhike_reap(queue_, completions_.data(), options_.settings.merge,
					   completions_.size());

		if (count < 0)
			die(STATUS_FAILED, "See the kernel log.", "cannot reap: %s", std::strerror(-count));
		for (int i = 0; i < count; i++)
			check(chains_[completions_[i].tag], completions_[i].result);
		done_ += count;
		begin(count);
	}
	window_leave(&window_, count_reads, &reads_);
}

void Getter::report() const
{
	json_begin();
	json_count("version", 1);
	json_text("engine", hitchhike_backend(queue_));
	json_text("place", hitchhike_place(queue_, binding_));
	json_count("height", file_.super.height);
	json_count("operations", done_);
	json_count("checksum", uint32_t(checksum_ ^ checksum_ >> 32));
	json_real("ops_per_second", done_ / window_seconds(&window_));
	json_window(&window_);
	json_end();
}

} // namespace

void get_command(const Options &options)
{
	Getter getter(options);

	getter.run();
	getter.report();
}

} // namespace btree
