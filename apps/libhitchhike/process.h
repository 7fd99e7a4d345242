/* SPDX-License-Identifier: MIT */
/* Telling a forked child from its parent, without a system call. */
#ifndef HITCHHIKE_PROCESS_H
#define HITCHHIKE_PROCESS_H

#include <stdbool.h>
#include <stdint.h>

extern __attribute__((visibility("hidden"))) uint64_t *hh_process_mark;

/* A number that stands for this process, and for none that it was forked from. Never zero. */
uint64_t hh_this_process(void);

/* process came from hh_this_process(), here or before a fork. */
static inline bool hh_is_this_process(uint64_t process)
{
	return __atomic_load_n(hh_process_mark, __ATOMIC_RELAXED) == process;
}

#endif
