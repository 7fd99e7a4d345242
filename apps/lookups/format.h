/* SPDX-License-Identifier: MIT */
/*
 * The index that lookups reads: a header, each level of nodes from the root down, and
 * the values. Record n has the key n. The step includes this too, as eBPF.
 */
#pragma once

#include <hitchhike.h>

#define INDEX_MAGIC "HHLOOKUP"
#define HEADER_SIZE 4096
#define NODE_KEYS 31
#define MOST_PADDING 2048

struct header {
	char magic[8];
	uint64_t levels, fanout;
};

/* links[i] is the offset of a node, or in a leaf of a value, whose first key is keys[i]. */
struct node {
	uint64_t level; /* leaves are at 1 */
	uint64_t zero;
	uint64_t keys[NODE_KEYS]; /* the unused ones are all ones */
	uint64_t links[NODE_KEYS];
};

struct value {
	uint64_t key;
	uint64_t next; /* the offset of the next key's value, or zero */
	uint64_t number;
	uint64_t zeros[5];
};

_Static_assert(sizeof(struct node) == 512 && sizeof(struct value) == 64, "the papers' sizes");

/* The state of a chain. */
struct lookup {
	uint64_t key;	     /* the next that it wants */
	uint64_t sum;	     /* of the numbers that it has found */
	uint32_t wanted;     /* values still to find */
	uint32_t level;	     /* of the block to come; values are at 0 */
	uint32_t within;     /* where in that block to look */
	uint16_t block_mask; /* the drive may not be able to read as little as a node */
	uint16_t padding;    /* turns of an empty loop in each step */
};

int lookup_step(struct hitchhike_step *step);
