/* SPDX-License-Identifier: MIT */
/*
 * One thread's cooperative tasks. A task is a coroutine that awaits operations:
 *
 *	bool found = co_await worker.get(key, value);
 *
 * It runs until it misses a page, and then the next one runs. Their misses go
 * to the kernel together.
 */
#pragma once

#include <cstdlib>
#include <functional>

#include "team.h"
#include "tree.h"

namespace btree {

struct Task {
	struct promise_type {
		Task get_return_object()
		{
			return { std::coroutine_handle<promise_type>::from_promise(*this) };
		}
		std::suspend_always initial_suspend() { return {}; }
		std::suspend_always final_suspend() noexcept { return {}; }
		void return_void() {}
		void unhandled_exception() { std::abort(); }
	};

	std::coroutine_handle<> handle;
};

/* Awaits the first attempt that gives a result. */
template <class Attempt> class Operation : Waiter {
public:
	explicit Operation(Attempt attempt) : attempt_(attempt) {}

	bool await_ready() { return (result_ = attempt_(*this)).has_value(); }
	void await_suspend(std::coroutine_handle<> handle)
	{
		task = handle;
		retry = [](Waiter &self) { return static_cast<Operation &>(self).await_ready(); };
	}
	auto await_resume() { return *result_; }

private:
	Attempt attempt_;
	std::invoke_result_t<Attempt, Waiter &> result_;
};

class Worker {
public:
	Worker(Store &store, unsigned thread)
		: pager(store, thread), tree_(store, pager), tasks_(store.settings.tasks)
	{
	}

	/* Run start(0), start(1) and so on, one for each task, until they and their I/O end. */
	void run(const std::function<Task(unsigned)> &start);

	/* Tree has the meaning of these. What they refer to must outlive the co_await. */
	auto get(Key key, Value &value)
	{
		return Operation([this, key, &value](Waiter &w) { return tree_.get(key, value, w); });
	}
	auto put(Key key, const Value &value)
	{
		return Operation([this, key, &value](Waiter &w) { return tree_.put(key, value, w); });
	}
	auto erase(Key key)
	{
		return Operation([this, key](Waiter &w) { return tree_.erase(key, w); });
	}
	template <class Visit> auto scan(Key from, uint64_t limit, Visit &visit)
	{
		return Operation([this, cursor = Tree::Cursor{ from, limit }, &visit](
					 Waiter &w) mutable { return tree_.scan(cursor, visit, w); });
	}

	/* Ask between operations: a task that never misses would hold up the others' reads. */
	bool turn_is_over() { return ++streak_ > 64; }

	auto yield()
	{
		struct Yield : Waiter, std::suspend_always {
			explicit Yield(Pager &pager) : pager(pager) {}
			void await_suspend(std::coroutine_handle<> handle)
			{
				task = handle;
				pager.postpone(*this);
			}
			Pager &pager;
		};
		return Yield(pager);
	}

	Pager pager;

private:
	Tree tree_;
	size_t tasks_;
	unsigned streak_ = 0;
};

/* The threads of a store, each with its worker. */
class Crew {
public:
	/* For a store that will change: it is marked open while run() lasts. */
	enum Access { reading, writing };

	Crew(Store &store, Access access)
		: team(store.settings.threads, true), store_(store), access_(access)
	{
	}

	void run(const std::function<void(Worker &, unsigned thread)> &job);

	Team team;

	/* How the engine turned out. */
	struct Engine {
		const char *name = nullptr;
		unsigned merge = 0;
		bool fast_path = false, registered = true;
	} engine;

private:
	void work(unsigned thread, const std::function<void(Worker &, unsigned)> &job);

	Store &store_;
	Access access_;
	Latch engine_latch_;
};

} // namespace btree
