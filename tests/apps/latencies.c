// SPDX-License-Identifier: MIT
/* Reports the latencies on standard input as the programs would, had two threads measured them. */
#include <inttypes.h>
#include <stdio.h>

#include "json.h"

int main(void)
{
	static struct histogram threads[2];
	uint64_t value;

	for (unsigned int i = 0; scanf("%" SCNu64, &value) == 1; i++)
		histogram_add(&threads[i % 2], value);
	histogram_merge(&threads[0], &threads[1]);
	json_begin();
	json_latencies("latency_ns", &threads[0]);
	json_end();
	return 0;
}
