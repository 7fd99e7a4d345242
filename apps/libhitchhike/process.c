// SPDX-License-Identifier: MIT
/*
 * The number is kept in a page that the kernel zeroes for every child, so a raw
 * clone is seen too. A pid would take a system call, and may be an ancestor's.
 */
#include <pthread.h>
#include <sys/mman.h>

#include "process.h"

static uint64_t plain_mark;
uint64_t *hh_process_mark = &plain_mark;

static void clear_mark(void)
{
	*hh_process_mark = 0;
}

static void place_mark(void)
{
	size_t size = sizeof(*hh_process_mark);
	void *page = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (page != MAP_FAILED)
		hh_process_mark = page;
	/* Some sandboxes lack the advice, as does Linux before 4.14. */
	if (page == MAP_FAILED || madvise(page, size, MADV_WIPEONFORK))
		pthread_atfork(NULL, NULL, clear_mark);
}

uint64_t hh_this_process(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	static uint64_t last; /* inherited, so a child counts on from its ancestors */
	uint64_t next = __atomic_add_fetch(&last, 1, __ATOMIC_SEQ_CST), mark = 0;

	pthread_once(&once, place_mark);
	if (__atomic_compare_exchange_n(hh_process_mark, &mark, next, false, __ATOMIC_SEQ_CST,
					__ATOMIC_SEQ_CST))
		return next;
	return mark;
}
