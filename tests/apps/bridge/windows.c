// SPDX-License-Identifier: MIT
/*
 * windows TARGET FIXED GAP LATER_GAP DRIVE: the bridge's pace on a fake clock, in microseconds. Transfers
 * come GAP apart, and after 50 windows LATER_GAP. A batch takes DRIVE. It prints the batch and
 * the misses after 100 windows.
 */
#include <stdio.h>
#include <stdlib.h>

#include "../../../apps/hitchhike-bridge/pace.c"

int main(int argc, char **argv)
{
	uint64_t drive = 1000 * atoi(argv[argc - 1]);
	unsigned int windows = 0, missed = 0;
	struct pace pace;

	pace_start(&pace, 1000 * atoi(argv[1]), atoi(argv[2]));
	while (windows < 100) {
		uint64_t gap = 1000 * atoi(argv[windows < 50 ? 3 : 4]);

		for (unsigned int behind = pace.batch; behind--;) {
			enum pace_verdict verdict =
				pace_note(&pace, (struct pace_sample){ behind * gap, behind * gap + drive });

			windows += verdict != PACE_GOES_ON;
			missed += verdict == PACE_MISSED;
		}
	}
	printf("%u %u\n", pace.batch, missed);
}
