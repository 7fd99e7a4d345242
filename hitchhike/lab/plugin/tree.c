// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "tree.h"

#define FIRST_CAPACITY (1u << 14)

struct node *tree;
static uint32_t used, capacity;
/* An open hash table of the nodes' indices, at most half full. The root's means empty. */
static uint32_t *buckets;

static uint32_t *bucket_of(uint32_t parent, uint64_t address)
{
	uint64_t hash = (address ^ (uint64_t)parent << 24) * UINT64_C(0x9e3779b97f4a7c15);

	for (uint32_t place = hash >> 32;; place++) {
		uint32_t *bucket = &buckets[place & (2 * capacity - 1)];

		if (*bucket == TREE_ROOT ||
		    (tree[*bucket].parent == parent && tree[*bucket].address == address))
			return bucket;
	}
}

static void resize(uint32_t nodes)
{
	capacity = nodes;
	free(buckets);
	buckets = calloc(capacity, 2 * sizeof(*buckets));
	tree = realloc(tree, capacity * sizeof(*tree));
	if (!buckets || !tree) {
		fputs("the profiler has run out of memory\n", stderr);
		abort();
	}
	for (uint32_t index = TREE_ROOT + 1; index < used; index++)
		*bucket_of(tree[index].parent, tree[index].address) = index;
}

void tree_clear(void)
{
	used = 1;
	resize(FIRST_CAPACITY);
	tree[TREE_ROOT] = (struct node){ 0 };
}

uint32_t tree_child(uint32_t parent, uint64_t address)
{
	uint32_t *bucket;

	if (used == capacity)
		resize(2 * capacity);
	bucket = bucket_of(parent, address);
	if (*bucket == TREE_ROOT) {
		*bucket = used++;
		tree[*bucket] = (struct node){
			.address = address,
			.parent = parent,
			.depth = tree[parent].depth + 1,
		};
	}
	return *bucket;
}

bool tree_write(const char *path)
{
	char partial[PATH_MAX];
	bool failed;
	FILE *file;

	snprintf(partial, sizeof(partial), "%s.partial", path);
	file = fopen(partial, "we");
	if (!file)
		return false;
	for (const struct node *node = tree + 1; node < tree + used; node++)
		fprintf(file, "%" PRIu32 " %" PRIx64 " %" PRIu64 "\n", node->parent,
			node->address, node->instructions);
	failed = ferror(file);
	return !fclose(file) && !failed && !rename(partial, path);
}
