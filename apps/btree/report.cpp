// SPDX-License-Identifier: MIT
#include "report.h"

#include <cstring>

namespace btree {
namespace {

/* Not getrusage(), whose peak may be that of the program which started this one. */
void report_peak_memory(Json &json)
{
	FILE *status = std::fopen("/proc/self/status", "re");
	uint64_t kib = 0;
	char line[256];

	while (status && !kib && std::fgets(line, sizeof(line), status))
		std::sscanf(line, "VmHWM: %lu", &kib);
	if (status)
		std::fclose(status);
	kib ? json.count("peak_memory", kib << 10) : json.null("peak_memory");
}

void report_window(Json &json, const window &window)
{
	struct Printer {
		Json &json;
		const char *group = nullptr;
	} printer{ json };
	auto print = [](void *context, const char *group, const char *name, uint64_t value) {
		Printer &self = *static_cast<Printer *>(context);

		if (group && (!self.group || std::strcmp(group, self.group))) {
			if (self.group)
				self.json.close();
			self.json.open(self.group = group);
		}
		self.json.count(name, value);
	};

	json.open("window");
	window_report(&window, print, &printer);
	if (printer.group)
		json.close();
	json.close();
}

} // namespace

window_ios Meter::count(void *meter)
{
	return { static_cast<Meter *>(meter)->reads_, static_cast<Meter *>(meter)->writes_ };
}

void Meter::start(Worker &worker)
{
	worker.pager.counts = {};
	crew_.meet([this] { window_enter(&window_, count, this); });
}

void Meter::stop(Worker &worker)
{
	reads_ += worker.pager.counts.reads;
	writes_ += worker.pager.counts.writes;
	crew_.meet([this] { window_leave(&window_, count, this); });
}

void Meter::report(Json &json, const Settings &settings) const
{
	const Crew::Engine &engine = crew_.engine;
	/* A task waits for one read at a time. */
	auto most = [&](uint64_t reads) { return std::min(reads, settings.tasks); };

	json.text("engine", engine.name);
	json.flag("fast_path", engine.fast_path);
	json.flag("registered_buffers", engine.registered);
	json.count("cache", settings.cache);
	json.count("threads", settings.threads);
	json.count("tasks", settings.tasks);
	engine.merge ? json.count("merge", most(engine.merge)) : json.null("merge");
	engine.merge ? json.null("batch") : json.count("batch", most(settings.batch));
	report_peak_memory(json);
	report_window(json, window_);
}

} // namespace btree
