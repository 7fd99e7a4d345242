// SPDX-License-Identifier: MIT
#include "error.h"

#include <cstdarg>
#include <cstdio>
#include <mutex>
#include <unistd.h>

#include "new_file.h"

namespace btree {

void die(Exit status, const char *remedy, const char *format, ...)
{
	static std::mutex first_to_fail;
	va_list args;

	first_to_fail.lock();
	va_start(args, format);
	std::fputs("btree: ", stderr);
	std::vfprintf(stderr, format, args);
	std::fprintf(stderr, "\n  %s\n", remedy);
	va_end(args);
	new_file_abandon_all();
	_exit(static_cast<int>(status));
}

} // namespace btree
