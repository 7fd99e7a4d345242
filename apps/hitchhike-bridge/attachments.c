// SPDX-License-Identifier: MIT
#include "attachments.h"
#include "descriptors.h"

#define MOST_FILES 16384

int attachments_open(struct attachments *a, int fd, struct hitchhike_options options,
		     struct hitchhike_error *error)
{
	int ret;

	options.max_files = MOST_FILES;
	ret = hitchhike_open(&a->queue, fd, &options, error);
	if (ret)
		return ret;
	a->files = calloc(MOST_DESCRIPTORS, sizeof(*a->files));
	if (a->files)
		return 0;
	attachments_close(a);
	*error = (struct hitchhike_error){ "out of memory", "Free some." };
	return -ENOMEM;
}

void attachments_close(struct attachments *a)
{
	hitchhike_close(a->queue);
	free(a->files);
	*a = (struct attachments){ 0 };
}

int attach(struct attachments *a, int fd)
{
	int file;

	if (!in_table(fd))
		return -EBADF;
	if (a->files[fd])
		return a->files[fd] - 1;
	file = hitchhike_add_file(a->queue, fd);
	if (file >= 0)
		a->files[fd] = file + 1;
	return file;
}
