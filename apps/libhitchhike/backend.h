/* SPDX-License-Identifier: MIT */
/* What the queue and its backends know of each other. */
#ifndef HITCHHIKE_BACKEND_H
#define HITCHHIKE_BACKEND_H

#include "groups.h"
#include "hitchhike.h"

/* The queue has checked the file, and that count requests fit. */
typedef void hh_stage_fn(struct hitchhike_queue *q, int file,
			 const struct hitchhike_request *requests,
			 unsigned int count);

struct hh_operations {
	/* Leaves nothing behind if it fails. */
	int (*open)(struct hitchhike_queue *q, struct hitchhike_error *error);
	void (*close)(struct hitchhike_queue *q);
	/* Optional. fd is -1 to detach. */
	int (*set_file)(struct hitchhike_queue *q, int file, int fd);
	hh_stage_fn *read;
	hh_stage_fn *write;
	int (*submit)(struct hitchhike_queue *q);
	/* min is at most max, and at most what is pending. */
	int (*reap)(struct hitchhike_queue *q, struct hitchhike_completion *out,
		    unsigned int min, unsigned int max);
};

enum hh_trait {
	HH_MERGES = 1 << 0,	   /* makes Hitchhike requests */
	HH_REGISTERS = 1 << 1,	   /* registers files, and buffers if given */
	HH_NEEDS_BUFFERS = 1 << 2, /* its name promises registered buffers */
	HH_POLLS = 1 << 3,	   /* spins on the drive's poll queues */
};

struct hh_backend {
	const char *name;
	const struct hh_operations *ops;
	unsigned int traits;
};

struct hitchhike_queue {
	const struct hh_backend *backend;
	void *state; /* the backend's */
	struct hitchhike_options options; /* with defaults filled in */
	unsigned int pending;
	bool fast_path;
	bool registered;
	struct hh_groups groups; /* HH_MERGES only */
	int fds[];		 /* max_files of them; -1 is a free place */
};

extern const struct hh_operations hh_sync, hh_aio, hh_aio_merging, hh_uring,
	hh_uring_merging;

static inline bool hh_has(const struct hitchhike_queue *q, enum hh_trait trait)
{
	return q->backend->traits & trait;
}

/* error.c: each fills in error, which may be NULL, and returns -code. */
int hh_fail(struct hitchhike_error *error, int code, const char *remedy,
	    const char *format, ...) __attribute__((format(printf, 4, 5)));
int hh_fail_memory(struct hitchhike_error *error);
int hh_fail_stock_kernel(const struct hitchhike_queue *q,
			 struct hitchhike_error *error);

/* file.c */
int hh_check_file(int fd, struct hitchhike_error *error);
int hh_check_pollable(const struct hitchhike_queue *q, int fd,
		      struct hitchhike_error *error);

#endif
