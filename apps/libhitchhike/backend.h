/* SPDX-License-Identifier: MIT */
/* What the queue and its backends know of each other. */
#ifndef HITCHHIKE_BACKEND_H
#define HITCHHIKE_BACKEND_H

#include <sys/socket.h>

#include "groups.h"
#include "hitchhike.h"
#include "process.h"

/* The queue has checked the file, and that count requests fit. */
typedef void hh_stage_fn(struct hitchhike_queue *q, int file,
			 const struct hitchhike_request *requests,
			 unsigned int count);

#define HH_SEND_FLAGS (MSG_DONTWAIT | MSG_NOSIGNAL)

/* The offsets of the requests are zero. */
struct hh_sends {
	const int *sockets;
	const struct hitchhike_request *requests;
	unsigned int count;
};

struct hh_operations {
	/* Leaves nothing behind if it fails. */
	int (*open)(struct hitchhike_queue *q, struct hitchhike_error *error);
	/* Of an inherited queue, it must touch nothing that the parent shares. */
	void (*close)(struct hitchhike_queue *q);
	/* Optional. fd is -1 to detach. */
	int (*set_file)(struct hitchhike_queue *q, int file, int fd);
	hh_stage_fn *read;
	/* Optional, and used only if the queue's reads_files is set. */
	void (*read_files)(struct hitchhike_queue *q, const int *files,
			   const struct hitchhike_request *requests, unsigned int count);
	hh_stage_fn *write;
	int (*submit)(struct hitchhike_queue *q);
	/* min is at most max, and at most what is pending. */
	int (*reap)(struct hitchhike_queue *q, struct hitchhike_completion *out,
		    unsigned int min, unsigned int max);
	/* Optional: in place of fdatasync. */
	int (*flush)(struct hitchhike_queue *q, int file);
	/* Optional, and only with nothing pending. Returns the kernel's answer. */
	int (*bind)(struct hitchhike_queue *q, int file, const struct hh_bind *args);
	/*
	 * Comes with bind, and takes its descriptor for a file. Each tag is the address
	 * of a uint64_t, which gets the chain's offset if that is handed back.
	 */
	hh_stage_fn *run;
	/* Optional: hh_read_files(), and sends that run in turn if all before them were whole. */
	void (*link)(struct hitchhike_queue *q, const int *files,
		     const struct hitchhike_request *reads, unsigned int count, bool several,
		     const struct hh_sends *sends);
};

enum hh_trait {
	HH_AUTO = 1 << 0,	    /* "auto" may pick it */
	HH_MERGES = 1 << 1,	    /* makes Hitchhike requests */
	HH_PASSES = 1 << 2,	    /* makes NVMe commands */
	HH_NO_DATA = 1 << 3,	    /* only pretends */
	HH_RING = 1 << 4,	    /* has a ring, and so the traits below */
	HH_FIXED_FILES = 1 << 5,    /* registers its files */
	HH_FIXED_BUFFERS = 1 << 6,  /* registers the buffers, if it is given any */
	HH_POLLS = 1 << 7,	    /* spins on the drive's poll queues */
	HH_SQPOLL = 1 << 8,	    /* a kernel thread submits */
	HH_ASYNC = 1 << 9,	    /* the kernel's workers issue every request */
};

struct hh_backend {
	const char *name;
	const struct hh_operations *ops;
	unsigned int traits;
	unsigned int promised; /* further traits, which its name stands for */
};

enum hh_taskrun { HH_TASKRUN_BEST, HH_TASKRUN_DEFER, HH_TASKRUN_COOP, HH_TASKRUN_INTERRUPT };

struct hitchhike_queue {
	const struct hh_backend *backend;
	const struct hh_operations *ops; /* the backend's, or a layer around those */
	void *state; /* the backend's */
	uint64_t process; /* that opened it */
	struct hitchhike_options options; /* with defaults filled in, and no string of the caller's */
	unsigned int pending;
	unsigned int traits; /* the backend's, as options.ring changes them */
	bool fast_path;
	bool reads_files; /* the kernel takes requests for several files */
	bool registered;
	struct hh_groups groups; /* HH_MERGES only */

	/* HH_RING only */
	unsigned int sqe_flags;
	enum hh_taskrun taskrun;
	int sqpoll_cpu; /* or -1 */
	char ring_text[160];
	uint64_t ring_device, ring_inode;
	int bell; /* an eventfd from the first hh_ring_watch() on, and until then -1 */

	struct hh_gatherer *gatherer; /* from the first hitchhike_gather() on */
	struct hh_chains *chains;     /* from the first hitchhike_bind() on */
	struct hh_transfers *transfers; /* from the first hitchhike_transfer() on */

	unsigned int search_from; /* no place in fds before this one is free */
	int fds[]; /* max_files of them; -1 is a free place. The text of options.ring follows */
};

extern const struct hh_operations hh_sync, hh_aio, hh_aio_merging, hh_uring,
	hh_uring_merging, hh_passthrough, hh_posix, hh_threads, hh_nil;

static inline bool hh_has(const struct hitchhike_queue *q, enum hh_trait trait)
{
	return q->traits & trait;
}

/* Whether this is a forked child's copy of the queue. */
static inline bool hh_inherited(const struct hitchhike_queue *q)
{
	return __builtin_expect(!hh_is_this_process(q->process), false);
}

static inline bool hh_attached(const struct hitchhike_queue *q, int file)
{
	return (unsigned int)file < q->options.max_files && q->fds[file] >= 0;
}

/* Count as many of count requests as fit among the pending, and return how many. */
static inline unsigned int hh_admit(struct hitchhike_queue *q, unsigned int count)
{
	unsigned int room = q->options.depth - q->pending;

	if (count > room)
		count = room;
	q->pending += count;
	return count;
}

/* Stage reads of attached files through ops. several is whether the files differ. */
void hh_read_files(struct hitchhike_queue *q, const struct hh_operations *ops, const int *files,
		   const struct hitchhike_request *requests, unsigned int count, bool several);

/* Wait for every request. If that fails, the kernel may yet write to their memory. */
bool hh_drain(struct hitchhike_queue *q);

/* For backends that start each request as it is staged. */
int hh_submit_nothing(struct hitchhike_queue *q);

/* open.c: the caller may have been built against an older header or a newer one. */
int hh_copy_options(void *to, size_t to_size, const void *from, size_t size,
		    struct hitchhike_error *error);
/* Give a value of zero its default, and refuse one above its limit. */
int hh_settle(uint64_t *value, const char *name, uint64_t standard, uint64_t limit,
	      struct hitchhike_error *error);

/* gather.c: each takes NULL too. */
void hh_gatherer_free(struct hh_gatherer *g);
int hh_gatherer_detach(struct hh_gatherer *g, int file);

/* geometry.c: what suits the offsets, lengths and buffers of direct I/O alike. */
int hh_direct_alignment(int fd, uint64_t *alignment);
int hh_file_size(int fd, uint64_t *size);

/* ring.c: fill in what poll() finds readable once there is something to reap. Returns how many. */
int hh_ring_watch(struct hitchhike_queue *q, struct pollfd *fds);

static inline bool hh_ring_can_watch(const struct hitchhike_queue *q)
{
	return hh_has(q, HH_RING) && !hh_has(q, HH_POLLS);
}

/* ring_options.c */
int hh_apply_ring_options(struct hitchhike_queue *q, struct hitchhike_error *error);
void hh_describe_ring(struct hitchhike_queue *q);

/* error.c: each fills in error, which may be NULL, and returns -code. */
int hh_fail(struct hitchhike_error *error, int code, const char *remedy,
	    const char *format, ...) __attribute__((format(printf, 4, 5)));
int hh_fail_memory(struct hitchhike_error *error);
/* answer is the Hitchhike probe's result, or the error that kept it from being sent. */
int hh_fail_probe(const struct hitchhike_queue *q, int answer,
		  struct hitchhike_error *error);

/* file.c */
int hh_check_file(int fd, struct hitchhike_error *error);
int hh_check_suits(const struct hitchhike_queue *q, int fd,
		   struct hitchhike_error *error);

#endif
