/* SPDX-License-Identifier: MIT */
/* An open store: what its threads have in common. */
#pragma once

#include <algorithm>

#include "file.h"
#include "pool.h"

namespace btree {

struct Settings {
	const char *engine = "auto";
	uint64_t cache = 16 << 20;
	uint64_t threads = 1;
	uint64_t tasks = 126; /* a thread */
	uint64_t merge = 64;  /* misses in a Hitchhike request */
	uint64_t batch = 64;  /* misses in a submission, for the other engines */

	/* With more, a task's pages could be evicted before it had the whole path. */
	uint64_t usable_tasks() const
	{
		return std::min(tasks, Pool::count_frames(cache, threads) / threads / 4);
	}
};

class Store {
public:
	Store(const char *path, File::Mode mode, const Settings &wanted)
		: file(path, mode), pool(wanted.cache, wanted.threads), settings(wanted),
		  root(swip_of(file.super.root)), height(file.super.height),
		  records(file.super.records)
	{
		settings.tasks = wanted.usable_tasks();
	}

	/* Before the first change. Until close(), the file is refused to everyone. */
	void begin_writing() { file.mark(Superblock::open); }

	/* After Pager::write_back(). */
	void close()
	{
		file.super.root = id_of(root);
		file.super.height = height;
		file.super.records = records;
		file.mark(Superblock::changed);
	}

	File file;
	Pool pool;
	Settings settings;
	Swip root;
	unsigned height;
	alignas(64) std::atomic<uint64_t> records;
};

} // namespace btree
