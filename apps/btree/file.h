/* SPDX-License-Identifier: MIT */
/* The file or device of a store: opening it, its superblock, and checking its pages. */
#pragma once

#include "page.h"

namespace btree {

constexpr const char *load_anew = "Make it anew with 'btree load --overwrite'.";

/* What a store is loaded with. */
struct Contents {
	uint64_t records;
	unsigned page_fill;
	Order order;
};

class File {
public:
	enum class Mode {
		read,
		write,
		create,	   /* the path must not exist */
		overwrite, /* a file lasts until publish(), a device until reset() */
		reload,	   /* the same, but a file gives way if two do not fit */
	};

	/* In the first two modes, refuses all but a whole store that was closed. */
	File(const char *path, Mode mode);
	File(const File &) = delete;
	~File();

	/* Whether it holds a store that is still as it was loaded with these settings. */
	bool is_fresh(const Contents &contents);
	/* Begin a store of this many pages. */
	void reset(uint64_t pages, const Contents &contents);
	/* Give a store that reset() began its name, once it is whole. */
	void publish();
	/* Make the superblock durable in this state. Flush the pages first. */
	void mark(Superblock::State state);

	PageId allocate();
	void write(PageId first, const Page *pages, size_t count);
	void flush();

	void seal(Page &page) const;
	/* What shows that this is not the page that was written at `id`, or null. */
	const char *fault(const Page &page, PageId id, unsigned level) const;
	/* Die unless this is the page that was written there. */
	void verify(const Page &page, PageId id, unsigned level) const;
	/* Die unless `result`, in bytes or a negative errno, is a whole page. */
	void check_transfer(const char *verb, PageId id, int64_t result) const
	{
		if (result != page_size) [[unlikely]]
			fail_transfer(path_, verb, id * page_size, result);
	}

	const char *path() const { return path_; }
	int fd() const { return successor_ ? new_file_fd(successor_) : fd_; }

	Superblock super{};

private:
	void open();
	void begin_successor();
	void make_room(uint64_t bytes);
	void read_superblock();
	uint64_t size() const;
	[[noreturn]] void damaged(PageId id, const char *how) const;

	const char *path_;
	Mode mode_;
	int fd_ = -1, lock_ = -1;	/* of what had the name at the start */
	new_file *successor_ = nullptr; /* of a regular file */
	bool device_ = false;
	uint64_t max_pages_ = UINT64_MAX;
};

} // namespace btree
