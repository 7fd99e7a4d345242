// SPDX-License-Identifier: MIT
#include "report.h"

namespace btree {

window_ios Meter::count(void *meter)
{
	return { static_cast<Meter *>(meter)->reads_, static_cast<Meter *>(meter)->writes_ };
}

void Meter::start(Worker &worker)
{
	worker.pager.counts = {};
	crew_.team.meet([this] { window_enter(&window_, count, this); });
}

void Meter::stop(Worker &worker)
{
	reads_ += worker.pager.counts.reads;
	writes_ += worker.pager.counts.writes;
	crew_.team.meet([this] { window_leave(&window_, count, this); });
}

void Meter::report(const Settings &settings) const
{
	const Crew::Engine &engine = crew_.engine;
	/* A task waits for one read at a time. */
	auto most = [&](uint64_t reads) { return std::min(reads, settings.tasks); };

	json_text("engine", engine.name);
	json_flag("fast_path", engine.fast_path);
	json_flag("registered_buffers", engine.registered);
	json_count("cache", settings.cache);
	json_count("threads", settings.threads);
	json_count("tasks", settings.tasks);
	json_count_or_null("merge", most(engine.merge));
	json_count_or_null("batch", engine.merge ? 0 : most(settings.batch));
	json_count_or_null("peak_memory", peak_memory());
	json_window(&window_);
}

} // namespace btree
