// SPDX-License-Identifier: MIT
#include "worker.h"

namespace btree {

void Worker::run(const std::function<Task(unsigned)> &start)
{
	std::vector<Waiter> starts(tasks_);
	WaitList ready;

	for (unsigned i = 0; i < tasks_; i++) {
		starts[i].task = start(i).handle;
		ready.push(starts[i]);
	}
	for (size_t alive = tasks_;; pager.exchange(ready)) {
		while (!ready.empty()) {
			Waiter &waiter = ready.pop();
			/* The waiter lives in the task, and ends as that resumes. */
			std::coroutine_handle<> task = waiter.task;

			if (waiter.retry(waiter)) {
				streak_ = 0;
				task.resume();
				alive -= task.done();
			}
			pager.submit_if_due();
		}
		if (!alive)
			break;
	}
	pager.settle();
	for (Waiter &waiter : starts)
		waiter.task.destroy();
}

void Crew::run(const std::function<void(Worker &, unsigned)> &job)
{
	team.run([&](unsigned thread) { work(thread, job); });
}

void Crew::work(unsigned thread, const std::function<void(Worker &, unsigned)> &job)
{
	Worker worker(store_, thread);
	const hitchhike_queue *queue = worker.pager.queue();

	engine_latch_.lock();
	engine = { hitchhike_backend(queue), hitchhike_merge(queue), hitchhike_fast_path(queue),
		   engine.registered && hitchhike_registered(queue) };
	engine_latch_.unlock();

	/* Not before every queue is open: an engine that is refused must not cost the store. */
	if (access_ == writing)
		team.meet([this] { store_.begin_writing(); });
	job(worker, thread);
	if (access_ == writing)
		team.meet([&] {
			worker.pager.write_back();
			store_.close();
		});
}

} // namespace btree
