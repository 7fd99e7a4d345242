// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>

#include "die.h"
#include "util.h"

void *allocate_pages(size_t size, bool huge, const char *remedy)
{
	/* Huge pages must be asked for before the first fault. */
	int flags = MAP_PRIVATE | MAP_ANONYMOUS | (huge ? 0 : MAP_POPULATE);
	char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, flags, -1, 0);

	if (memory == MAP_FAILED)
		die(STATUS_REFUSED, remedy, "cannot allocate %zu bytes: %m", size);
	if (huge) {
		madvise(memory, size, MADV_HUGEPAGE);
		for (size_t offset = 0; offset < size; offset += 4096)
			memory[offset] = 0;
	}
	return memory;
}

/* Not getrusage(), whose peak may be that of the program which started this one. */
uint64_t peak_memory(void)
{
	FILE *status = fopen("/proc/self/status", "re");
	uint64_t kib = 0;
	char line[256];

	if (!status)
		return 0;
	while (!kib && fgets(line, sizeof(line), status))
		sscanf(line, "VmHWM: %" SCNu64, &kib);
	fclose(status);
	return kib << 10;
}
