/* SPDX-License-Identifier: MIT */
/* Shared by the test programs. Their target is stamped as by `reads --fill`. */
#include <endian.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define EQUAL(found, expected) equal((found), (expected), #found, __LINE__)
#define CHECK(condition) equal(!!(condition), 1, #condition, __LINE__)
#define COUNT_OF(array) (sizeof(array) / sizeof(*(array)))

static inline void equal(long long found, long long expected, const char *what, int line)
{
	if (found == expected)
		return;
	fprintf(stderr, "line %d: %s is %lld, not %lld\n", line, what, found, expected);
	exit(1);
}

static inline void check_stamps(const void *buffer, uint64_t offset, size_t length)
{
	const uint64_t *words = buffer;

	for (size_t i = 0; i < length / 8; i++)
		EQUAL(le64toh(words[i]), offset + 8 * i);
}
