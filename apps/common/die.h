/* SPDX-License-Identifier: MIT */
/* How every program reports an error. */
#pragma once

enum status {
	STATUS_FAILED = 1,  /* an I/O error, or wrong data */
	STATUS_REFUSED = 2, /* bad input, or something that cannot run here */
	STATUS_INTERRUPTED = 130,
};

/* Set by cli_parse(). */
extern const char *program_name;

/*
 * Print a cause and a remedy, which may be NULL, and end the process from any thread.
 * Unpublished files and unflushed output are dropped. Nothing unwinds: the drive may
 * still be filling buffers, and other threads may be waiting for them.
 */
__attribute__((noreturn, cold, format(printf, 3, 4)))
void die(enum status status, const char *remedy, const char *format, ...);
