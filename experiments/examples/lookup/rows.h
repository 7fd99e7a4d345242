/* SPDX-License-Identifier: MIT */
/* A table of rows on a drive. Each call returns zero or a negative errno. */
#include <stddef.h>
#include <stdint.h>

#define ROW_BYTES 400
#define MOST_ROWS 1024

/* fd is open with O_DIRECT. */
int rows_open(int fd);

/* Read the rows with these numbers, of which there are MOST_ROWS at most. */
int rows_read(const uint32_t *numbers, size_t count, char (*rows)[ROW_BYTES]);
