// SPDX-License-Identifier: GPL-2.0-only
/*
 * Building a batch over poisoned memory, and judging what became of it.
 *
 * Oracles:
 *   stamp   each 64-bit word that was read is --base plus its offset
 *   sparse  the same, or zero
 *   none    only that nothing else was written
 *   pread   results and bytes are those of pread()
 */
#include "hht.h"

#define POISON		0xa5
#define UNSET		INT32_MIN
#define GUARD		64

void stamp(void *buffer, uint64_t first, size_t length)
{
	uint64_t *word = buffer;

	for (size_t at = 0; at < length; at += sizeof(*word))
		*word++ = first + at;
}

/* No more than the options call for: registering a page is slow on the debug kernel. */
size_t batch_memory(void)
{
	size_t length = opt.length && !opt.wild ? opt.length : MAX_LENGTH;

	return ((opt.count ?: MAX_SEGMENTS) * ((length + PAGE - 1) / PAGE + 3) + 1) * PAGE;
}

void batch_reset(struct batch *b, char *memory)
{
	/* Anywhere, so that the array and single segments cross page ends. */
	b->segs = (struct segment *)(b->room + 8 * random_below(PAGE / 8));
	b->nr = 0;
	b->memory = memory;
	b->used = 0;
}

/* Add a segment whose buffer starts @gap bytes after the one before. */
struct segment *batch_add(struct batch *b, uint64_t offset, uint32_t length, size_t gap)
{
	struct segment *seg = &b->segs[b->nr++];

	CHECK(b->nr <= MAX_SEGMENTS && b->used + gap + length + GUARD <= batch_memory());
	memset(b->memory + b->used, POISON, gap + length + GUARD);
	*seg = (struct segment){ offset, (uintptr_t)b->memory + b->used + gap, length, UNSET, 0 };
	b->used += gap + length;
	return seg;
}

/* Add every other page from the start of the target, so that no two can merge. */
void batch_add_blocks(struct batch *b, unsigned int nr)
{
	for (unsigned int i = 0; i < nr; i++)
		batch_add(b, 2 * i * PAGE, PAGE, 0);
}

/* Add segments given as OFFSET:LENGTH[:GAP]. A gap of -1 gives one a bad buffer. */
void batch_add_given(struct batch *b, char **args)
{
	for (; *args; args++) {
		uint64_t offset;
		uint32_t length;
		int gap = 0;

		CHECK(sscanf(*args, "%lu:%u:%d", &offset, &length, &gap) >= 2);
		if (gap < 0)
			batch_add(b, offset, length, 0)->buffer = BAD_BUFFER;
		else
			batch_add(b, offset, length, gap);
	}
}

static void verify_stamps(const struct segment *seg, uint64_t base, bool sparse)
{
	for (int32_t at = 0; at + 8 <= seg->result; at += 8) {
		uint64_t word;

		memcpy(&word, (char *)seg->buffer + at, sizeof(word));
		if (word != base + seg->offset + at && !(sparse && !word))
			errx(1, "wrong data at offset %lu: %#lx", seg->offset + at, word);
	}
}

static void verify_pread(const struct segment *seg, int fd, bool ours)
{
	static char mirror[MAX_LENGTH + 2 * PAGE] __attribute__((aligned(PAGE)));
	char *buffer = ours ? mirror + seg->buffer % PAGE : (char *)seg->buffer;
	ssize_t want = pread(fd, buffer, seg->length, seg->offset);

	if (want < 0)
		want = -errno;
	if (seg->result != want)
		errx(1, "offset %ld, length %u, buffer %#lx: result %d, but pread gives %zd",
		     seg->offset, seg->length, seg->buffer, seg->result, want);
	if (want > 0 && memcmp(buffer, (char *)seg->buffer, want))
		errx(1, "wrong data at offset %ld, length %u", seg->offset, seg->length);
}

static void verify_poison(const char *from, const char *to)
{
	for (; from < to; from++)
		if (*from != (char)POISON)
			errx(1, "memory outside the buffers was written");
}

void batch_verify(struct batch *b, int fd)
{
	char *checked = b->memory, *end = b->memory + b->used + GUARD;
	int full = 0;

	for (struct segment *seg = b->segs; seg < b->segs + b->nr; seg++) {
		char *buffer = (char *)seg->buffer;
		bool ours = buffer >= b->memory && buffer < end;
		unsigned int i = seg - b->segs;

		if (seg->result == UNSET || (seg->reserved && nr_targets == 1))
			errx(1, "segment %u was not completed properly", i);
		full += seg->result == (int64_t)seg->length;
		if (!strcmp(opt.oracle, "pread"))
			verify_pread(seg, target_of(fd, i), ours);
		else if (strcmp(opt.oracle, "none"))
			verify_stamps(seg, opt.base + i % nr_targets * opt.stride,
				      !strcmp(opt.oracle, "sparse"));
		if (ours) {
			verify_poison(checked, buffer);
			checked = buffer + seg->length;
		}
	}
	verify_poison(checked, end);
	if (b->res != full)
		errx(1, "the completion says %d, but %d segments were read in full", b->res, full);
}

/* Print the results of all their segments as one list. */
void batches_print(const struct batch *b, unsigned int nr)
{
	for (unsigned int n = 0; n < nr; n++)
		for (unsigned int i = 0; i < b[n].nr; i++)
			printf("%c%d", n || i ? ',' : '[', b[n].segs[i].result);
	puts("]");
}
