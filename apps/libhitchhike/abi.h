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
#define HH_URING_BIND 0x48490010
#define HH_URING_RUN 0x48490011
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

#define HH_STEP_PROGRAM_TYPE 60
#define HH_CHAIN_FINISHED (1 << 30)

enum { HH_PLACE_HOST, HH_PLACE_DEVICE, HH_PLACE_SELECT };

struct hh_bind {
	uint32_t size;
	int32_t program;
	uint32_t state_size;
	uint32_t place;
	uint32_t patience_ns;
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
