/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

/*
 * Whether standard error is a peer's connection as the program starts, as under inetd. A local
 * socket that is not standard input too is a journal, as under systemd.
 */
static inline bool starts_on_a_connection(void)
{
	struct stat input, error;
	int domain;

	if (getsockopt(STDERR_FILENO, SOL_SOCKET, SO_DOMAIN, &domain, &(socklen_t){ sizeof(domain) }))
		return false;
	return domain != AF_UNIX || (!fstat(STDIN_FILENO, &input) && !fstat(STDERR_FILENO, &error) &&
				     input.st_dev == error.st_dev && input.st_ino == error.st_ino);
}
