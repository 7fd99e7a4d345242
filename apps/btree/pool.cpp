// SPDX-License-Identifier: MIT
#include "pool.h"

#include <sys/mman.h>

namespace btree {

size_t Pool::count_frames(size_t bytes, unsigned threads)
{
	constexpr size_t least_bytes_a_thread = 256 << 10;
	size_t memory = machine_memory();

	if (bytes < threads * least_bytes_a_thread)
		die(STATUS_REFUSED, "Raise the cache, or use fewer threads.",
		    "a cache of %zu bytes is less than %zu KiB a thread", bytes,
		    least_bytes_a_thread >> 10);
	if (bytes > memory)
		die(STATUS_REFUSED, "Lower the cache.",
		    "a cache of %zu MiB exceeds this machine's %zu MiB", bytes >> 20, memory >> 20);
	return bytes / (sizeof(Page) + sizeof(Frame));
}

Pool::Pool(size_t bytes, unsigned threads)
	: shape(threads), threads_(threads), frames_(count_frames(bytes, threads))
{
	pages_ = static_cast<Page *>(allocate_pages(frames_.size() * page_size, true, "Lower the cache."));
	for (size_t i = 0; i < frames_.size(); i++)
		frames_[i].page = &pages_[i];
}

Pool::~Pool()
{
	munmap(pages_, frames_.size() * page_size);
}

} // namespace btree
