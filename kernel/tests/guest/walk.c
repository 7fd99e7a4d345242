// SPDX-License-Identifier: GPL-2.0-only
/* Follow a list of offsets, so that a test can put any hop wherever it likes. */
#include "walk.h"

/* With most kinds of instruction, as the drive's interpreter has to agree on each. */
static inline uint64_t stir(uint64_t hash, uint64_t word)
{
	uint32_t low = hash;

	hash = (hash ^ word) * 0x9e3779b97f4a7c15;
	hash += __builtin_bswap64(hash) >> (low & 31);
	hash ^= (int64_t)hash >> 17;
	hash -= hash / (low | 1) + hash % 1009;
	low = (low << (hash & 15)) / 7 + ((int32_t)low >> 3) + __builtin_bswap16(low);
	if ((int32_t)low < (int32_t)hash)
		low = -low;
	if ((int64_t)hash > (int64_t)word)
		low |= 0x100;
	return hash + low;
}

static inline void look(const struct step *step, struct walk *walk, uint32_t at)
{
	uint64_t word = *(const uint64_t *)((const char *)step->block + (at & 4088));

	walk->hash = stir(walk->hash, word);
	walk->foreign += word && word != walk->base + step->offset + at;
}

int walk_step(struct step *step)
{
	struct walk *walk = step->state;

	look(step, walk, 0);
	look(step, walk, walk->length - 8);
	if (++walk->steps >= walk->wanted)
		return 0;
	step->offset = walk->path[walk->steps % MAX_PATH];
	return 1;
}
