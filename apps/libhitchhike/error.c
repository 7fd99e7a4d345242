// SPDX-License-Identifier: MIT
/* Failures in words. */
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/utsname.h>

#include "backend.h"

int hh_fail(struct hitchhike_error *error, int code, const char *remedy,
	    const char *format, ...)
{
	va_list args;

	if (!error)
		return -code;
	va_start(args, format);
	vsnprintf(error->cause, sizeof(error->cause), format, args);
	va_end(args);
	snprintf(error->remedy, sizeof(error->remedy), "%s", remedy);
	return -code;
}

int hh_fail_memory(struct hitchhike_error *error)
{
	return hh_fail(error, ENOMEM, "Lower the depth.",
		       "no memory for the queue");
}

int hh_fail_stock_kernel(const struct hitchhike_queue *q,
			 struct hitchhike_error *error)
{
	struct utsname system = { 0 };

	uname(&system);
	return hh_fail(error, EOPNOTSUPP,
		       "Boot a kernel built with CONFIG_HITCHHIKE, or choose 'auto' or a stock backend such as 'io_uring-fixed'.",
		       "%s needs Hitchhike support, and this kernel (%s) has none",
		       q->backend->name, system.release);
}
