// SPDX-License-Identifier: MIT
#include "pager.h"

#include <algorithm>
#include <cerrno>
#include <cstring>

namespace btree {
namespace {

using State = Frame::State;
using std::memory_order_acq_rel, std::memory_order_acquire, std::memory_order_relaxed,
	std::memory_order_release;

constexpr size_t most_registered = size_t{ 1 } << 30;
/* Splitting the root makes a sibling and a new root. */
constexpr size_t frames_a_split = 2;

hitchhike_request request_for(Frame &frame)
{
	return { frame.id * page_size, frame.page, page_size, 0, frame.address() };
}

bool change(Frame &frame, State from, State to)
{
	return frame.state.load(memory_order_relaxed) == from &&
	       frame.state.compare_exchange_strong(from, to, memory_order_acq_rel);
}

bool has_children_in_memory(Frame &frame)
{
	Inner &inner = frame.page->inner;

	for (size_t i = 0; frame.level && i <= inner.header.count; i++)
		if (swizzled(load(inner.children[i])))
			return true;
	return false;
}

} // namespace

/* For each task: a frame being read, one for its next miss, and one being written back. */
Pager::Pager(Store &store, unsigned thread)
	: store_(store), thread_(thread),
	  budget_(std::min(3 * store.settings.tasks + frames_a_split, store.pool.share() / 2)),
	  completions_(budget_)
{
	open_queue();
	batch_ = hitchhike_merge(queue_) ? hitchhike_merge(queue_) : store.settings.batch;
	restock();
}

Pager::~Pager()
{
	hitchhike_close(queue_);
	for (Frame *frame : spare_)
		frame->state.store(State::unused, memory_order_release);
}

void Pager::open_queue()
{
	std::span<Page> pages = store_.pool.pages();
	bool must_register = !std::strcmp(store_.settings.engine, "io_uring-fixed");
	hitchhike_options options{};
	hitchhike_error error;

	options.backend = store_.settings.engine;
	options.depth = budget_;
	options.merge = store_.settings.merge;
	if (pages.size_bytes() <= most_registered) {
		options.buffers = pages.data();
		options.buffers_size = pages.size_bytes();
	} else if (must_register) {
		die(STATUS_REFUSED, "Lower the cache, or use the engine io_uring.",
		    "io_uring-fixed cannot register a cache of more than 1 GiB");
	}

	int result = hitchhike_open(&queue_, store_.file.fd(), &options, &error);

	/* The pool is more than 'ulimit -l' allows. */
	if (result == -ENOMEM && !must_register) {
		options.buffers = nullptr;
		options.buffers_size = 0;
		result = hitchhike_open(&queue_, store_.file.fd(), &options, &error);
	}
	if (result)
		die(STATUS_REFUSED, error.remedy, "%s", error.cause);
}

/* Finding pages */

Frame *Pager::latch_or_read(Swip &link, unsigned level, Waiter &waiter)
{
	for (;;) {
		Swip swip = load(link);

		if (!swizzled(swip)) {
			if (start_read(link, swip, level, waiter))
				return nullptr;
			continue;
		}

		Frame &frame = Frame::at(swip);

		frame.latch.lock();
		if (load(link) != swip) { /* evicted since */
			frame.latch.unlock();
			continue;
		}
		if (!Frame::usable(frame.state.load(memory_order_acquire))) {
			(frame.owner == this ? frame.waiters : later_).push(waiter);
			frame.latch.unlock();
			return nullptr;
		}
		frame.state.store(State::hot, memory_order_release);
		if (level)
			frame.latch.unlock();
		return &frame;
	}
}

/* False if another thread got there first. */
bool Pager::start_read(Swip &link, Swip swip, unsigned level, Waiter &waiter)
{
	if (spare_.empty()) {
		starve(waiter);
		return true;
	}

	Frame &frame = *spare_.back();

	frame.id = id_of(swip);
	frame.level = level;
	frame.link = &link;
	frame.owner = this;
	frame.state.store(State::reading, memory_order_relaxed);
	if (!std::atomic_ref(link).compare_exchange_strong(swip, frame.address(),
							   memory_order_acq_rel)) {
		frame.state.store(State::reserved, memory_order_relaxed);
		return false;
	}
	spare_.pop_back();
	busy_++;
	frame.waiters.push(waiter);
	reads_.push_back(request_for(frame));
	return true;
}

bool Pager::can_split(Waiter &waiter)
{
	if (spare_.size() >= frames_a_split)
		return true;
	starve(waiter);
	return false;
}

Frame &Pager::create(unsigned level)
{
	Frame &frame = *spare_.back();

	spare_.pop_back();
	frame.id = store_.file.allocate();
	frame.level = level;
	frame.dirty = true;
	*frame.page = {};
	frame.page->header.level = level;
	frame.page->header.id = frame.id;
	frame.state.store(State::hot, memory_order_release);
	return frame;
}

void Pager::starve(Waiter &waiter)
{
	later_.push(waiter);
	starved_ = true;
}

void Pager::postpone(Waiter &waiter)
{
	later_.push(waiter);
	postponed_ = true;
}

/* Replacement */

void Pager::restock()
{
	std::span<Frame> frames = store_.pool.frames();
	Frame *first = frames.data(), *end = first + frames.size();

	/* Two turns reach every frame that can go. The rest wait for I/O. */
	for (size_t moved = 0; held() < budget_ && moved < 2 * frames.size();) {
		size_t steps = budget_ - held(), at = store_.pool.advance(steps);
		Frame *taking = first + at;
		Frame *cooling = first + (at + frames.size() / 2) % frames.size();
		auto shared = share();

		for (moved += steps; steps; steps--) {
			change(*cooling, State::hot, State::cool);
			if (taking->state.load(memory_order_relaxed) == State::cool)
				consider(*taking);
			else if (change(*taking, State::unused, State::reserved))
				spare_.push_back(taking);
			if (++cooling == end)
				cooling = first;
			if (++taking == end)
				taking = first;
		}
	}
	evict_inner();
}

/* Evict a frame if it is cool, or note it for evict_inner(). Needs share(). */
void Pager::consider(Frame &frame)
{
	frame.latch.lock();
	if (frame.state.load(memory_order_acquire) == State::cool) {
		if (!frame.level)
			evict(frame);
		else if (!has_children_in_memory(frame))
			cool_inner_.push_back(&frame);
	}
	frame.latch.unlock();
}

void Pager::evict_inner()
{
	if (cool_inner_.empty())
		return;

	ShapeLock::Exclusive exclusive(store_.pool.shape);

	for (Frame *frame : cool_inner_)
		if (frame->state.load(memory_order_acquire) == State::cool &&
		    !has_children_in_memory(*frame))
			evict(*frame);
	cool_inner_.clear();
}

/* A dirty page only starts on its way here, and is considered again once it is written. */
void Pager::evict(Frame &frame)
{
	if (frame.dirty) {
		frame.owner = this;
		frame.state.store(State::writing, memory_order_relaxed);
		busy_++;
		writes_.push_back(request_for(frame));
	} else {
		std::atomic_ref(*frame.link).store(swip_of(frame.id), memory_order_release);
		frame.state.store(State::reserved, memory_order_relaxed);
		spare_.push_back(&frame);
	}
}

void Pager::write_back()
{
	for (unsigned level = 0; level < store_.height; level++) {
		for (Frame &frame : store_.pool.frames()) {
			if (!Frame::usable(frame.state.load()) || frame.level != level)
				continue;
			while (busy_ == budget_)
				reap(1);
			evict(frame);
			/* Eviction would otherwise gather the whole pool here. */
			for (Frame *spare : spare_)
				spare->state.store(State::unused);
			spare_.clear();
		}
		settle();
	}
	if (int result = hitchhike_flush(queue_, 0))
		die(STATUS_FAILED, CHECK_THE_DRIVE, "%s: flush failed: %s",
		    store_.file.path(), std::strerror(-result));
}

/* I/O */

void Pager::exchange(WaitList &ready)
{
	/* Only here, so that no page is evicted between its read and the task that asked for it. */
	restock();

	bool work = postponed_ || (starved_ && spare_.size() >= frames_a_split);

	if (busy_)
		reap(work ? 0 : 1);
	else if (!work && !later_.empty())
		sched_yield();
	postponed_ = starved_ = false;
	ready.take(woken_);
	ready.take(later_);
}

void Pager::settle()
{
	while (busy_)
		reap(1);
}

/* The queue is as deep as the budget, so it takes them all. Reads go first: tasks wait for them. */
void Pager::stage()
{
	if (!reads_.empty()) {
		check_queue(hitchhike_read(queue_, 0, reads_.data(), reads_.size()));
		counts.reads += reads_.size();
		reads_.clear();
	}
	if (!writes_.empty()) {
		for (const hitchhike_request &write : writes_)
			store_.file.seal(*static_cast<Page *>(write.buffer));
		check_queue(hitchhike_write(queue_, 0, writes_.data(), writes_.size()));
		counts.writes += writes_.size();
		writes_.clear();
	}
}

void Pager::submit()
{
	stage();
	check_queue(hitchhike_submit(queue_));
}

void Pager::reap(unsigned least)
{
	const File &file = store_.file;

	stage();

	int count = hitchhike_reap(queue_, completions_.data(), least, completions_.size());

	check_queue(count);
	busy_ -= count;
	for (const hitchhike_completion &done : std::span(completions_.data(), count)) {
		Frame &frame = Frame::at(done.tag);
		bool wanted = !frame.waiters.empty();

		if (frame.state.load(memory_order_relaxed) == State::reading) {
			file.check_transfer("read", frame.id, done.result);
			file.verify(*frame.page, frame.id, frame.level);
		} else {
			file.check_transfer("write", frame.id, done.result);
			frame.dirty = false;
		}
		woken_.take(frame.waiters);
		frame.state.store(wanted ? State::hot : State::cool, memory_order_release);
		if (!wanted)
			written_.push_back(&frame);
	}
	if (written_.empty())
		return;
	{
		auto shared = share();

		for (Frame *frame : written_)
			consider(*frame);
	}
	written_.clear();
	evict_inner();
}

void Pager::check_queue(int result) const
{
	if (result < 0)
		die(STATUS_FAILED, "See the kernel log.", "%s: %s failed: %s", store_.file.path(),
		    hitchhike_backend(queue_), std::strerror(-result));
}

} // namespace btree
