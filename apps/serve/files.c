// SPDX-License-Identifier: MIT
/* The files that are served. Each word of one follows from the file's number and its offset. */
#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "new_file.h"
#include "serve.h"

#define FILES_IN_A_FOLDER 1000
#define CHUNK_SIZE (1 << 20)
/* It is empty until the files are whole. */
#define DESCRIPTION "files.txt"
#define DESCRIPTION_FORMAT "%" SCNu64 " files for serve, of about %" SCNu64 " bytes\n"

static char *append_number(char *to, uint64_t number)
{
	if (number >= 10)
		to = append_number(to, number / 10);
	*to = '0' + number % 10;
	return to + 1;
}

/* Without printf, which would be a tenth of what the client spends. */
int name_file(char name[NAME_SIZE], uint64_t file)
{
	char *end = append_number(name, file / FILES_IN_A_FOLDER);

	*end++ = '/';
	end = append_number(end, file);
	*end = '\0';
	return end - name;
}

static void make_words(uint64_t *words, uint64_t file, uint64_t first, size_t count)
{
	uint64_t start = random_mix(file + RANDOM_STEP);

	for (size_t i = 0; i < count; i++)
		words[i] = htole64(start + (first + i) * RANDOM_STEP);
}

bool holds_right_bytes(uint64_t file, uint64_t offset, const char *bytes, size_t size)
{
	uint64_t words[512];

	while (size) {
		size_t skew = offset % 8, part = size < sizeof(words) - skew ? size : sizeof(words) - skew;

		make_words(words, file, offset / 8, (skew + part + 7) / 8);
		if (memcmp((char *)words + skew, bytes, part))
			return false;
		offset += part;
		bytes += part;
		size -= part;
	}
	return true;
}

static int create(const char *name)
{
	int fd = open(name, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0644);

	if (fd < 0)
		die(STATUS_FAILED, "Check the folder's permissions, and 'df -i'.", "cannot make %s: %m", name);
	return fd;
}

static uint64_t write_file(const struct file_set *set, uint64_t file, uint64_t *chunk)
{
	uint64_t size = size_of_file(set, file);
	char name[NAME_SIZE];
	int fd;

	if (!(file % FILES_IN_A_FOLDER)) {
		*append_number(name, file / FILES_IN_A_FOLDER) = '\0';
		mkdir(name, 0755);
	}
	name_file(name, file);
	fd = create(name);
	for (uint64_t at = 0; at < size; at += CHUNK_SIZE) {
		size_t part = size - at < CHUNK_SIZE ? size - at : CHUNK_SIZE;

		make_words(chunk, file, at / 8, (part + 7) / 8);
		write_at(fd, name, chunk, part, at);
	}
	close(fd);
	return size;
}

static void enter(const char *folder)
{
	if (chdir(folder))
		die(STATUS_REFUSED, "Check the path.", "cannot enter %s: %m", folder);
}

void load_command(const struct options *o)
{
	const struct file_set set = { o->files, o->file_size };
	uint64_t *chunk = allocate_pages(CHUNK_SIZE, false, "Free some memory."), bytes = 0;
	bool is_new = !mkdir(o->folder, 0755);
	int description;

	if (!is_new && errno != EEXIST)
		die(STATUS_REFUSED, "Check the path.", "cannot make %s: %m", o->folder);
	enter(o->folder);
	if (!is_new && access(DESCRIPTION, F_OK))
		die(STATUS_REFUSED, "Name a new folder.", "%s exists, and was not made by 'serve load'",
		    o->folder);
	if (!is_new && !o->overwrite)
		die(STATUS_REFUSED, "Add --overwrite.", "%s has files already", o->folder);

	description = create(DESCRIPTION);
	for (uint64_t file = 0; file < set.count; file++)
		bytes += write_file(&set, file, chunk);
	if (syncfs(description) ||
	    dprintf(description, DESCRIPTION_FORMAT, set.count, set.mean_size) < 0 || fsync(description))
		die(STATUS_FAILED, CHECK_THE_DRIVE, "cannot write the files in %s: %m", o->folder);

	json_begin();
	json_count("version", 1);
	json_count("files", set.count);
	json_count("bytes", bytes);
	json_end();
}

struct file_set open_files(const char *folder)
{
	struct file_set set = { 0 };
	FILE *description;

	enter(folder);
	description = fopen(DESCRIPTION, "re");
	if (!description || fscanf(description, DESCRIPTION_FORMAT, &set.count, &set.mean_size) != 2 ||
	    set.count - 1 >= MOST_FILES || set.mean_size - 1 >= MOST_FILE_SIZE)
		die(STATUS_REFUSED, "Check the path. 'serve load' makes them.",
		    "%s has no whole set of files", folder);
	fclose(description);
	return set;
}

void evict_files(const struct file_set *set)
{
	char name[NAME_SIZE];

	for (uint64_t file = 0; file < set->count; file++) {
		int fd;

		name_file(name, file);
		fd = open(name, O_RDONLY | O_CLOEXEC);
		if (fd < 0)
			die(STATUS_REFUSED, "Make the files anew.", "cannot open %s: %m", name);
		posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
		close(fd);
	}
}
