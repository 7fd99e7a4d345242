/* SPDX-License-Identifier: MIT */
/* The tree of call stacks, with the instructions that ran in each. */
#ifndef PROFILER_TREE_H
#define PROFILER_TREE_H

#include <stdbool.h>
#include <stdint.h>

#define TREE_ROOT 0

/* A block of code, as reached through the calls that end its ancestors. */
struct node {
	uint64_t address;
	uint64_t instructions;
	uint32_t parent;
	uint32_t depth;
};

/* Parents come before their children. tree_child() may move the array. */
extern struct node *tree;

void tree_clear(void);

/* Returns the index of that child, which is added if it is new. */
uint32_t tree_child(uint32_t parent, uint64_t address);

/*
 * Writes "PARENT ADDRESS INSTRUCTIONS" for each node but the root, the address in
 * hexadecimal. A node's index is its line's number. The file appears whole or not at all.
 */
bool tree_write(const char *path);

#endif
