// SPDX-License-Identifier: MIT
/* lookup FILE COUNT: builds an index of a table's rows, and then looks COUNT of them up. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "rows.h"

#define TABLE_ROWS 2000000

static uint32_t row_of_key[TABLE_ROWS];
static char batch[MOST_ROWS][ROW_BYTES];

static void build_index(void)
{
	for (uint32_t key = 0; key < TABLE_ROWS; key++) {
		uint32_t other = random() % (key + 1);

		row_of_key[key] = row_of_key[other];
		row_of_key[other] = key;
	}
}

static int look_up(size_t count, uint64_t *checksum)
{
	for (size_t key = 0; key < count; key += MOST_ROWS) {
		size_t some = count - key < MOST_ROWS ? count - key : MOST_ROWS;
		int ret = rows_read(&row_of_key[key], some, batch);

		if (ret)
			return ret;
		for (size_t i = 0; i < some; i++) {
			uint64_t last;

			memcpy(&last, batch[i] + ROW_BYTES - sizeof(last), sizeof(last));
			*checksum = (*checksum * 31 + last) & UINT32_MAX;
		}
	}
	return 0;
}

int main(int argc, char **argv)
{
	size_t count = argc == 3 ? strtoul(argv[2], NULL, 10) : 0;
	uint64_t checksum = 0;
	int fd, ret;

	if (!count || count > TABLE_ROWS) {
		fprintf(stderr, "usage: lookup FILE COUNT, with a COUNT of 1 to %d\n", TABLE_ROWS);
		return 2;
	}
	fd = open(argv[1], O_RDONLY | O_DIRECT);
	ret = fd < 0 ? -errno : rows_open(fd);
	if (!ret) {
		build_index();
		printf("The index is ready\n");
		ret = look_up(count, &checksum);
	}
	if (ret) {
		fprintf(stderr, "%s: %s\n", argv[1], strerror(-ret));
		return 1;
	}
	printf("Found %zu rows, checksum %" PRIu64 "\n", count, checksum);
	return 0;
}
