/* SPDX-License-Identifier: MIT */
/* The kernel's Hitchhike ABI, which no distribution's headers carry. */
#ifndef HITCHHIKE_ABI_H
#define HITCHHIKE_ABI_H

#include <errno.h>
#include <stdbool.h>
#include <stdint.h>

#define HH_URING_PROBE 0x48490000
#define HH_URING_READ 0x48490001
#define HH_URING_READ_FILES 0x48490002
#define HH_AIO_PROBE 0x4848
#define HH_AIO_READ 0x4849
#define HH_AIO_READ_FILES 0x484a

#define HH_PROBE_MAGIC 0x48490000
#define HH_PROBE_MAGIC_MASK 0x7fff0000
#define HH_PROBE_FAST 0x1

struct hh_segment {
	uint64_t offset;
	uint64_t buffer;
	uint32_t length;
	int32_t result;
	uint64_t reserved;
};

static inline bool hh_probe_ok(long answer)
{
	return answer > 0 && (answer & HH_PROBE_MAGIC_MASK) == HH_PROBE_MAGIC;
}

/* Of a read from several files that has one segment and no array. An older series says otherwise. */
static inline bool hh_knows_files(long answer)
{
	return answer == -EFAULT;
}

#endif
