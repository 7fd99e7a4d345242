// SPDX-License-Identifier: MIT
/*
 * A drive whose reads finish one by one: a wait gets no more than it asked for.
 * Each prints the reads that are in flight. Link with -Wl,--wrap=hitchhike_reap.
 */
#include <hitchhike.h>
#include <stdio.h>

int __real_hitchhike_reap(struct hitchhike_queue *queue, struct hitchhike_completion *done,
			  unsigned int min, unsigned int max);

int __wrap_hitchhike_reap(struct hitchhike_queue *queue, struct hitchhike_completion *done,
			  unsigned int min, unsigned int max)
{
	fprintf(stderr, "%u\n", hitchhike_pending(queue));
	return __real_hitchhike_reap(queue, done, min, min < max ? min : max);
}
