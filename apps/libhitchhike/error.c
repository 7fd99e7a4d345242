// SPDX-License-Identifier: MIT
/* Failures in words. */
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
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

static int fail_stock_kernel(const struct hitchhike_queue *q,
			     struct hitchhike_error *error)
{
	struct utsname system = { 0 };

	uname(&system);
	return hh_fail(error, EOPNOTSUPP,
		       "Boot a kernel built with CONFIG_HITCHHIKE, or choose 'auto' or a stock backend such as 'io_uring-fixed'.",
		       "%s needs Hitchhike support, and this kernel (%s) has none",
		       q->backend->name, system.release);
}

int hh_fail_probe(const struct hitchhike_queue *q, int answer,
		  struct hitchhike_error *error)
{
	/* What a kernel without the series, or the file's own driver, makes of it. */
	if (answer >= 0 || answer == -EINVAL || answer == -EOPNOTSUPP || answer == -ENOTTY)
		return fail_stock_kernel(q, error);
	if (answer == -EACCES && hh_has(q, HH_RING))
		return hh_fail(error, EACCES,
			       "Under SELinux, allow the program 'io_uring { cmd }' on the file's type ('ausearch -m avc' shows the denial). Or choose 'hitchhike-aio', which needs no such permission.",
			       "%s needs io_uring commands, and a security policy denies them: %s",
			       q->backend->name, strerror(EACCES));
	return hh_fail(error, -answer, "Check the sandbox's rules and the kernel log.",
		       "%s cannot ask the kernel for Hitchhike support: %s",
		       q->backend->name, strerror(-answer));
}
