/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * hht: the guest's side of the kernel tests. It spells the ABI out for itself
 * and uses stock liburing, so that the kernel is checked against the ABI and
 * not against our own headers.
 */
#ifndef HHT_H
#define HHT_H

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <liburing.h>
#include <linux/aio_abi.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define URING_PROBE	0x48490000
#define URING_READ	0x48490001
#define URING_FILES	0x48490002
#define AIO_PROBE	0x4848
#define AIO_READ	0x4849
#define AIO_FILES	0x484a
#define MAX_SEGMENTS	128

#define PAGE		4096
#define ARRAY_SIZE(a)	(sizeof(a) / sizeof((a)[0]))
#define CHECK(ok)	((ok) ? (void)0 : err(1, "%s:%d: %s", __FILE__, __LINE__, #ok))

struct segment {
	uint64_t offset;
	uint64_t buffer;
	uint32_t length;
	int32_t result;
	uint64_t reserved;
};

/* main.c */
struct options {
	const char *via;	/* see queue.c */
	const char *oracle;	/* see batch.c */
	const char *until;	/* stop once this file exists */
	const char *cgroup;	/* enter this one first */
	const char *cpu;	/* run only on this one */
	const char *place;	/* of the steps of chains */
	const char *pinned;	/* the step, if it is not to be loaded */
	uint64_t base;		/* the stamp at offset 0 */
	uint64_t stride;	/* what each further target adds to that */
	uint64_t size;
	uint64_t seed;
	uint64_t batches;
	uint64_t depth;		/* batches in flight */
	uint64_t count;		/* segments a batch; 0 for any */
	uint64_t length;	/* of a segment; 0 for any */
	uint64_t block;		/* offsets and lengths are multiples of this */
	uint64_t boundary;	/* no segment crosses a multiple of this */
	uint64_t uid;
	uint64_t align;		/* of odd buffers that are still valid */
	uint64_t wild;		/* mix in reads that are odd or wrong */
	uint64_t migrate;
	uint64_t huge;
	uint64_t buffered;
	uint64_t fail_nth;	/* fail this allocation of each submission */
	char **args;		/* the rest; the first is the target */
};

extern struct options opt;

/*
 * The target may be several, with commas between. The segments of a batch then go
 * to each in turn. "-" stands for a descriptor that is not open.
 */
#define MAX_TARGETS	32
#define BAD_FD		999
extern int targets[MAX_TARGETS];
extern unsigned int nr_targets;

int open_target(void);
int target_of(int fd, unsigned int segment);
void *map_memory(size_t size);
uint64_t random_below(uint64_t n);
bool told_to_stop(void);
void move_to_cpu(int cpu);

/* batch.c */
struct batch {
	struct segment *segs;
	unsigned int nr;
	unsigned int pending;	/* completions still due */
	int res;
	char *memory;
	size_t used;
	char room[2 * PAGE];	/* for segs, at any alignment */
} __attribute__((aligned(MAX_SEGMENTS)));

#define MAX_LENGTH	(48 << 10)

/* Below mmap_min_addr, so never mapped. */
#define BAD_BUFFER	PAGE

size_t batch_memory(void);
void batch_reset(struct batch *b, char *memory);
struct segment *batch_add(struct batch *b, uint64_t offset, uint32_t length, size_t gap);
void batch_add_blocks(struct batch *b, unsigned int nr);
void batch_add_given(struct batch *b, char **args);
void batch_verify(struct batch *b, int fd);
void batches_print(const struct batch *b, unsigned int nr);
void stamp(void *buffer, uint64_t first, size_t length);

/* queue.c */
struct queue {
	int fd;
	bool aio, fixed, merged;
	struct io_uring ring;
	aio_context_t ctx;
	unsigned int others;	/* completions due that have OTHER as their data */
};

#define OTHER	1

void queue_open(struct queue *q, int fd, void *memory, size_t size);
void queue_submit(struct queue *q, struct batch *b);
struct batch *queue_reap(struct queue *q);
struct batch *queue_wait(struct queue *q);
void queue_expect_empty(struct queue *q);
int queue_command(struct queue *q, bool probe, void *segs, unsigned int nr);
void submit_sqes(struct queue *q);
int next_completion(struct queue *q, uint64_t *data);
struct io_uring_sqe *prep_command(struct io_uring *ring, uint32_t op, int fd, void *segs,
				  unsigned int nr);

/* steps.c */
int open_step(void);
int open_other_program(void);

/* Subcommands. Each prints one JSON value, and exits 1 on wrong data. */
void cmd_read(void), cmd_stress(void), cmd_probe(void);				/* reads.c */
void cmd_reject(void), cmd_overflow(void), cmd_link(void);			/* abi.c */
void cmd_abandon(void), cmd_redirty(void);					/* lifetimes.c */
void cmd_mixed(void);								/* mixed.c */
void cmd_client(void);								/* client.c */
void cmd_dm(void);								/* dm.c */
void cmd_chase(void), cmd_wander(void), cmd_desert(void), cmd_misuse(void);	/* chase.c */
void cmd_pin(void), cmd_steps(void);						/* steps.c */
void cmd_fill(void), cmd_punch(void), cmd_unwrite(void), cmd_fragment(void);	/* setup.c */
void cmd_scatter(void), cmd_churn(void), cmd_perforate(void), cmd_defragment(void);

#endif
