/* SPDX-License-Identifier: MIT */
/* The key of each record. Records are numbered from zero, in the order of their insertion. */
#pragma once

#include "page.h"

namespace btree {

constexpr const char *order_names[] = { "ordered", "hashed", nullptr };

/* FNV-1a of the number's bytes, from the lowest. */
constexpr uint64_t fnv(uint64_t number)
{
	uint64_t hash = 0xcbf29ce484222325;

#pragma GCC unroll 8
	for (unsigned shift = 0; shift < 64; shift += 8)
		hash = (hash ^ (number >> shift & 0xff)) * 0x100000001b3;
	return hash;
}

/* YCSB takes that for a signed number, and drops the sign. */
constexpr uint64_t ycsb_hash(uint64_t number)
{
	uint64_t hash = fnv(number);

	return hash >> 63 ? -hash : hash;
}

/* The sign stays in the lowest bit, or two of a billion records might have one key. */
constexpr Key record_key(uint64_t number, Order order)
{
	return order == Order::hashed ? ycsb_hash(number) << 1 | fnv(number) >> 63 : number;
}

/* Where one of so many parts begins, each of which has about as many of the store's records. */
inline Key part_start(const Superblock &super, uint64_t part, uint64_t parts)
{
	__uint128_t keys = super.order == Order::hashed ? __uint128_t{ 1 } << 64 : super.records;

	return keys * part / parts;
}

} // namespace btree
