// SPDX-License-Identifier: MIT
/* `lookups load` */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

#include "lookups.h"
#include "new_file.h"
#include "util.h"

#define CHUNK_SIZE (1 << 20)

struct writer {
	const char *path;
	int fd;
	uint64_t written;
	size_t used;
	char *chunk;
};

static uint64_t whole_pages(uint64_t size)
{
	return (size + HEADER_SIZE - 1) / HEADER_SIZE * HEADER_SIZE;
}

static void write_chunk(struct writer *w)
{
	write_at(w->fd, w->path, w->chunk, whole_pages(w->used), w->written);
	memset(w->chunk, 0, CHUNK_SIZE);
	w->written += w->used;
	w->used = 0;
}

/* Returns zeros to fill in. Sizes only go down, and each divides the one before. */
static void *append(struct writer *w, size_t size)
{
	if (w->used == CHUNK_SIZE)
		write_chunk(w);
	w->used += size;
	return w->chunk + w->used - size;
}

static uint64_t position(const struct writer *w)
{
	return w->written + w->used;
}

static void write_nodes(struct writer *w, const struct options *o, uint64_t records)
{
	for (uint64_t level = o->levels, width = 1; level; level--, width *= o->fanout) {
		uint64_t below = position(w) + width * sizeof(struct node);
		size_t child_size = level > 1 ? sizeof(struct node) : sizeof(struct value);
		uint64_t child_keys = records / width / o->fanout;

		for (uint64_t child = 0; child < width * o->fanout;) {
			struct node *node = append(w, sizeof(*node));

			node->level = level;
			memset(node->keys, 0xff, sizeof(node->keys));
			for (uint64_t i = 0; i < o->fanout; i++, child++) {
				node->keys[i] = child * child_keys;
				node->links[i] = below + child * child_size;
			}
		}
	}
}

static void write_values(struct writer *w, uint64_t records)
{
	for (uint64_t key = 0; key < records; key++) {
		struct value *value = append(w, sizeof(*value));

		value->key = key;
		value->next = key + 1 < records ? position(w) : 0;
		value->number = number_of(key);
	}
}

static int open_device(const struct options *o, uint64_t size)
{
	int fd;

	check_destination(o->path, o->overwrite);
	/* The kernel refuses O_EXCL on a device that is mounted or claimed. */
	fd = open(o->path, O_RDWR | O_EXCL | O_DIRECT | O_CLOEXEC);
	if (fd < 0 && errno == EBUSY)
		refuse_in_use(o->path);
	if (fd < 0)
		die(STATUS_REFUSED, "Check its permissions.", "cannot open %s: %m", o->path);
	if (lseek(fd, 0, SEEK_END) < (off_t)size)
		die(STATUS_REFUSED, "Lower --levels or --fanout, or use a larger device.",
		    "the index takes %" PRIu64 " bytes, and %s has fewer", size, o->path);
	return fd;
}

void load_command(const struct options *o)
{
	uint64_t records = record_count(o->levels, o->fanout);
	uint64_t nodes = (records - 1) / (o->fanout - 1), size;
	struct writer w = { .path = o->path };
	struct new_file *file = NULL;
	struct header *header;
	struct stat status;

	if (!records)
		die(STATUS_REFUSED, "Lower --levels or --fanout.",
		    "an index has %" PRIu64 " records at most", MOST_RECORDS);
	size = whole_pages(HEADER_SIZE + nodes * sizeof(struct node) + records * sizeof(struct value));
	if (!stat(o->path, &status) && S_ISBLK(status.st_mode)) {
		w.fd = open_device(o, size);
	} else {
		file = new_file_open(o->path, o->overwrite);
		w.fd = new_file_fd(file);
	}
	w.chunk = allocate_pages(CHUNK_SIZE, false, "Free some memory.");

	/* The header stays empty until the rest is there. */
	append(&w, HEADER_SIZE);
	write_nodes(&w, o, records);
	write_values(&w, records);
	write_chunk(&w);
	flush_file(w.fd, o->path);

	header = (struct header *)w.chunk;
	memcpy(header->magic, INDEX_MAGIC, sizeof(header->magic));
	header->levels = o->levels;
	header->fanout = o->fanout;
	write_at(w.fd, o->path, header, HEADER_SIZE, 0);
	if (file)
		new_file_publish(file);
	else
		flush_file(w.fd, o->path);
	new_file_close(file);

	json_begin();
	json_count("version", 1);
	json_count("records", records);
	json_count("bytes", size);
	json_end();
}
