// SPDX-License-Identifier: MIT
/* The size of a file, and what its drive asks of direct I/O. */
#include <errno.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <string.h>
#include <sys/ioctl.h>

#include "backend.h"
#include "drive.h"

static void ask_sysfs(int fd, struct hitchhike_geometry *g)
{
	struct hh_drive drive;
	uint64_t mask;

	if (!hh_find_drive(fd, &drive))
		return;
	mask = hh_drive_number(&drive, "queue/dma_alignment");
	g->size = hh_drive_number(&drive, "size") * 512;
	g->block_size = hh_drive_number(&drive, "queue/logical_block_size");
	g->buffer_alignment = mask ? mask + 1 : 0;
	g->physical_block_size = hh_drive_number(&drive, "queue/physical_block_size");
	g->max_transfer = hh_drive_number(&drive, "queue/max_hw_sectors_kb") * 1024;
}

/* Since Linux 6.1. A file system may ask for more than its drive does. */
static void ask_statx(int fd, struct hitchhike_geometry *g)
{
#ifdef STATX_DIOALIGN
	struct statx st;

	if (!statx(fd, "", AT_EMPTY_PATH, STATX_DIOALIGN, &st) &&
	    st.stx_mask & STATX_DIOALIGN && st.stx_dio_offset_align) {
		g->block_size = st.stx_dio_offset_align;
		g->buffer_alignment = st.stx_dio_mem_align;
		return;
	}
#else
	(void)fd;
#endif
	g->buffer_alignment = g->block_size;
}

static int ask_block_device(int fd, struct hitchhike_geometry *g)
{
	int block_size;

	if (ioctl(fd, BLKGETSIZE64, &g->size) || ioctl(fd, BLKSSZGET, &block_size))
		return -1;
	g->block_size = block_size;
	return 0;
}

int hitchhike_get_geometry_sized(int fd, struct hitchhike_geometry *geometry,
				 size_t size, struct hitchhike_error *error)
{
	struct hitchhike_geometry g = { 0 };
	int ret = hh_check_file(fd, error);
	struct stat st;

	if (ret)
		return ret;
	ask_sysfs(fd, &g);
	if (fstat(fd, &st) || (S_ISBLK(st.st_mode) && ask_block_device(fd, &g)))
		return hh_fail(error, errno, "See the kernel log.",
			       "cannot learn the target's size: %s", strerror(errno));
	if (S_ISREG(st.st_mode))
		g.size = st.st_size;
	if (!S_ISCHR(st.st_mode))
		ask_statx(fd, &g);
	/* Where nobody says, a page is safe. */
	if (!g.block_size)
		g.block_size = 4096;
	if (!g.buffer_alignment)
		g.buffer_alignment = g.block_size;

	memset(geometry, 0, size);
	memcpy(geometry, &g, size < sizeof(g) ? size : sizeof(g));
	return 0;
}

/* Asks sysfs only if it must: that takes far longer than a batch of reads. */
int hh_direct_alignment(int fd, uint64_t *alignment)
{
	struct hitchhike_geometry g = { 0 };
	int ret = 0;

	ask_statx(fd, &g);
	if (!g.block_size)
		ret = hitchhike_get_geometry(fd, &g, NULL);
	*alignment = g.block_size > g.buffer_alignment ? g.block_size : g.buffer_alignment;
	return ret;
}

/* Likewise. */
int hh_file_size(int fd, uint64_t *size)
{
	struct hitchhike_geometry g = { 0 };
	struct stat st;
	int ret = 0;

	if (!fstat(fd, &st) && S_ISREG(st.st_mode))
		g.size = st.st_size;
	else
		ret = hitchhike_get_geometry(fd, &g, NULL);
	*size = g.size;
	return ret;
}
