// SPDX-License-Identifier: MIT
/* Makes `reads` print a line as it begins, and leave that to stdio's buffering. */
#include <stdio.h>

#include "window.h"

void __real_window_enter(struct window *window, window_count_fn *count, void *context);

void __wrap_window_enter(struct window *window, window_count_fn *count, void *context)
{
	__real_window_enter(window, count, context);
	puts("Go");
}
