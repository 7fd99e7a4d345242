// SPDX-License-Identifier: MIT
/* What a program's file says about preloading. Of a script it says nothing. */
#include <elf.h>
#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "inspect.h"

/* Opens what execvp() would run. */
static int open_program(const char *name)
{
	const char *folders = getenv("PATH") ? getenv("PATH") : "/bin:/usr/bin";
	char path[PATH_MAX];

	if (strchr(name, '/'))
		return open(name, O_RDONLY | O_NONBLOCK);
	for (const char *end;; folders = end + 1) {
		end = strchrnul(folders, ':');
		snprintf(path, sizeof(path), "%.*s%s%s", (int)(end - folders), folders,
			 end == folders ? "" : "/", name);
		if (!access(path, X_OK))
			return open(path, O_RDONLY | O_NONBLOCK);
		if (!*end)
			return -1;
	}
}

static bool read_at(int fd, void *to, size_t size, uint64_t offset)
{
	return pread(fd, to, size, offset) == (ssize_t)size;
}

static bool has_go_note(int fd, const Elf64_Phdr *segment)
{
	char notes[1024];
	size_t size = segment->p_filesz < sizeof(notes) ? segment->p_filesz : sizeof(notes);

	/* The type of Go's build id, and then its owner's name. */
	return read_at(fd, notes, size, segment->p_offset) && memmem(notes, size, "\4\0\0\0Go\0\0", 8);
}

static const char *judge_elf(int fd)
{
	bool dynamic = false;
	Elf64_Ehdr header;
	Elf64_Phdr segment;

	if (!read_at(fd, &header, sizeof(header), 0) || memcmp(header.e_ident, ELFMAG, SELFMAG))
		return NULL;
	if (header.e_ident[EI_CLASS] != ELFCLASS64)
		return "it is a 32-bit program";
	for (size_t i = 0; i < header.e_phnum; i++) {
		if (!read_at(fd, &segment, sizeof(segment), header.e_phoff + i * sizeof(segment)))
			return NULL;
		if (segment.p_type == PT_NOTE && has_go_note(fd, &segment))
			return "it is written in Go, which makes its system calls itself";
		dynamic |= segment.p_type == PT_INTERP;
	}
	return dynamic ? NULL : "it is linked statically";
}

static bool gains_privileges(int fd)
{
	struct stat status;

	return !fstat(fd, &status) &&
	       ((status.st_mode & S_ISUID && status.st_uid != getuid()) ||
		(status.st_mode & S_ISGID && status.st_gid != getgid()) ||
		(getuid() && fgetxattr(fd, "security.capability", NULL, 0) > 0));
}

const char *why_out_of_reach(const char *name)
{
	int fd = open_program(name);
	const char *why;

	if (fd < 0)
		return NULL;
	why = gains_privileges(fd) ? "it gains privileges, so nothing is preloaded" : judge_elf(fd);
	close(fd);
	return why;
}
