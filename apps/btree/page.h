/* SPDX-License-Identifier: MIT */
/* The pages of a store, as they lie on the drive. docs/btree.md describes the format. */
#pragma once

#include <array>
#include <bit>
#include <cstddef>

#include "common.h"

namespace btree {

static_assert(std::endian::native == std::endian::little && sizeof(void *) == 8);

constexpr size_t page_size = 4096;
constexpr uint32_t format_version = 2;
constexpr unsigned max_height = 48;

using PageId = uint64_t;
using Key = uint64_t;
using Value = std::array<uint64_t, 15>;

/* A link to a page: its id x 2 + 1, or while it is in memory, the address of its frame. */
using Swip = uint64_t;

constexpr Swip swip_of(PageId id) { return id << 1 | 1; }
constexpr PageId id_of(Swip swip) { return swip >> 1; }
constexpr bool swizzled(Swip swip) { return !(swip & 1); }

struct Header {
	uint32_t checksum;
	uint16_t level; /* leaves are at zero */
	uint16_t count; /* of keys */
	PageId id;
};

/* How many of the sorted keys are at most `key`. No branch depends on them. */
inline size_t rank(const Key *keys, size_t count, Key key)
{
	const Key *base = keys;

	if (!count)
		return 0;
	while (count > 1) {
		size_t half = count / 2;

		base = base[half] <= key ? base + half : base;
		count -= half;
	}
	return base - keys + (*base <= key);
}

struct Leaf {
	static constexpr size_t capacity = 31;

	Header header;
	Key keys[capacity];
	Value values[capacity];

	/* Where the key is or would go. */
	size_t place(Key key) const { return key ? rank(keys, header.count, key - 1) : 0; }
	bool holds(size_t at, Key key) const { return at < header.count && keys[at] == key; }
};

/* Child i has the keys from keys[i - 1] up to, but without, keys[i]. */
struct Inner {
	static constexpr size_t capacity = 254;

	Header header;
	Key keys[capacity];
	Swip children[capacity + 1];
};

/* YCSB's insert order: whether a record's key is its number, or a hash of that. */
enum class Order : uint32_t { ordered = 0, hashed = 1 };

/* Page 0. */
struct Superblock {
	enum State : uint32_t { open = 0, loaded = 1, changed = 2 };

	uint32_t checksum;
	uint32_t version;
	std::array<char, 8> magic;
	State state;
	/* Part of every other page's checksum, so that an earlier store's pages fail theirs. */
	uint32_t salt;
	uint32_t height;
	uint32_t page_fill; /* percent, when it was loaded */
	PageId root;
	uint64_t pages; /* this one included */
	uint64_t records;
	Order order; /* version 1 has zeros from here on */
	uint32_t zero;
};

union alignas(page_size) Page {
	unsigned char bytes[page_size];
	Header header;
	Leaf leaf;
	Inner inner;
	Superblock super;

	size_t capacity() const { return header.level ? Inner::capacity : Leaf::capacity; }
};

static_assert(sizeof(Page) == page_size && sizeof(Superblock) == 64);

} // namespace btree
