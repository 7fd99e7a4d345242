/* SPDX-License-Identifier: MIT */
/*
 * libhitchhike: batched reads through whichever path the kernel offers.
 *
 * Open a queue on a file, stage requests, reap their completions. A queue
 * belongs to the thread that opened it, though threads may take turns at one of
 * aio. Calls that can fail return a negative errno value.
 *
 * A queue does not pass to a forked child. There, each call on it that can fail
 * returns -ECHILD, nothing is pending, and hitchhike_close() frees the child's
 * copy alone. The child may open queues of its own.
 */
#ifndef HITCHHIKE_H
#define HITCHHIKE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

#define HITCHHIKE_MAX_DEPTH 32768
#define HITCHHIKE_MAX_MERGE 128
#define HITCHHIKE_MAX_TRANSFER (INT64_C(1) << 30)

struct hitchhike_queue;
struct pollfd;

/* Zero the whole struct first: zero is every field's default. */
struct hitchhike_options {
	/*
	 * A name from hitchhike_backend_name(), which is used or refused but
	 * never replaced. NULL or "auto" picks the one that the environment
	 * variable HITCHHIKE_BACKEND names, or else the cheapest that works.
	 */
	const char *backend;
	/*
	 * Memory, 1 GiB at most, that holds the buffer of every request. Backends
	 * that can register it with the kernel do; io_uring-fixed needs it.
	 */
	void *buffers;
	size_t buffers_size;
	/* Requests staged or in flight at one time. Default 256. */
	uint64_t depth;
	/* Reads in one Hitchhike request, capped at depth. Default 64. */
	uint64_t merge;
	/* Files attached at one time. Default 16. */
	uint64_t max_files;
	/*
	 * Changes to an io_uring backend's ring, as "taskrun=coop,force_async=1".
	 * The switches, 0 or 1, are registered_files, registered_buffers,
	 * force_async, iopoll and sqpoll. taskrun is interrupt, coop or defer, and
	 * sqpoll_cpu a CPU's number. Backends without a ring refuse any change.
	 */
	const char *ring;
	/*
	 * The most worker threads: those of the "threads" backend (default 64,
	 * capped at depth), or the kernel's for a ring (default: its own limit).
	 */
	uint64_t max_workers;
};

/* In bytes. What cannot be known of a file's drive is zero. */
struct hitchhike_geometry {
	uint64_t size;
	/* Offsets and lengths of direct I/O are multiples of this. Never zero. */
	uint64_t block_size;
	/* Addresses of its buffers are multiples of this. Never zero. */
	uint64_t buffer_alignment;
	/* The least that the drive writes without reading first. */
	uint64_t physical_block_size;
	/* The most that the drive takes in one command. */
	uint64_t max_transfer;
};

/* Why a queue did not open, in words for the user. */
struct hitchhike_error {
	char cause[256];
	char remedy[256];
};

struct hitchhike_request {
	uint64_t offset;
	void *buffer;
	uint32_t length;
	uint32_t flags; /* zero */
	uint64_t tag;	/* yours; comes back in the completion */
};

struct hitchhike_completion {
	uint64_t tag;
	int32_t result; /* as from pread or pwrite: bytes, or a negative errno */
	uint32_t flags; /* zero */
};

/* Bytes of a file for hitchhike_gather(). None of the first three need be aligned. */
struct hitchhike_row {
	uint64_t offset;
	void *buffer;
	uint64_t length;
	int64_t result; /* set by the call: bytes, fewer at the file's end, or a negative errno */
};

enum hitchhike_transfer_flag {
	/* The kernel starts the send as the read ends. It needs a ring that does not poll. */
	HITCHHIKE_LINK = 1 << 0,
	/* Sends of 16 KiB and more are not copied, until the kernel says that it copies anyway. */
	HITCHHIKE_ZERO_COPY = 1 << 1,
	/* It is read at once, apart from the others. Those then keep 32 reads in flight at most. */
	HITCHHIKE_URGENT = 1 << 2,
};

/* A header and then bytes of a file, for a socket. Either may be empty, and nothing need be aligned. */
struct hitchhike_transfer {
	uint64_t offset;
	uint32_t length;
	int32_t file;
	int32_t socket;
	uint32_t flags;	    /* wishes: one that cannot be met is passed over */
	const void *header; /* must last until the completion */
	uint32_t header_length;
	uint64_t tag;
};

/*
 * A chain is a series of reads in which a step finds each offset in the block
 * before. Its buffer is aligned to HITCHHIKE_STEP_SIZE, and is twice that long:
 * first the block, and then the state.
 */
#define HITCHHIKE_STEP_SIZE 4096
#define HITCHHIKE_CHAIN_SIZE (2 * HITCHHIKE_STEP_SIZE)

/* A step returns 0 to finish, or sets offset and returns 1 to have that read. */
struct hitchhike_step {
	const void *block;
	void *state;
	uint64_t offset; /* at first, that of block */
};

/* Zero the whole struct first: zero is the default of every field but step. */
struct hitchhike_binding {
	/* The step, compiled for this machine. */
	int (*step)(struct hitchhike_step *step);
	/* The same source from `clang -target bpf`. Loading it takes CAP_BPF and CAP_PERFMON. */
	const void *object;
	size_t object_size;
	/* In place of object: where hitchhike_pin_step() has put it. */
	const char *pinned;
	/*
	 * Where steps run: "library", "host" (in the NVMe driver), "device", or
	 * "select" (on the drive while that is quick, and else on the host). Each is
	 * used or refused, but never replaced. NULL or "auto" picks select where it
	 * works, and else library. All give the same results.
	 */
	const char *place;
	/* The bytes of its state that the step uses. Default HITCHHIKE_STEP_SIZE. */
	uint64_t state_size;
	/* A chain that needs more steps fails with -ELOOP. Default 4096. */
	uint64_t max_steps;
	/*
	 * With select, the longest that the drive may expect a step to take. By default
	 * 2000, and more while the host has many steps to run.
	 */
	uint64_t patience_ns;
};

/* At file scope: the bytes of a file, from name up to name_end. */
#define HITCHHIKE_EMBED(name, path)                                                \
	__asm__(".pushsection .rodata\n" #name ":\n.incbin \"" path "\"\n" #name \
		"_end:\n.popsection");                                             \
	extern const char name[] __asm__(#name), name##_end[] __asm__(#name "_end")

/* For bindings. The size lets later versions append options. */
int hitchhike_open_sized(struct hitchhike_queue **queue, int fd,
			 const struct hitchhike_options *options, size_t size,
			 struct hitchhike_error *error);

/*
 * Open a queue whose file 0 is fd: a regular file, a block device or an NVMe
 * generic device. Keep fd open while it is attached. options and error may be
 * NULL.
 *
 * -EINVAL means bad options, and -EOPNOTSUPP that the backend does not work on
 * this kernel or file.
 */
static inline int hitchhike_open(struct hitchhike_queue **queue, int fd,
				 const struct hitchhike_options *options,
				 struct hitchhike_error *error)
{
	return hitchhike_open_sized(queue, fd, options, sizeof(*options), error);
}

/* Wait for every request, so that its buffer may be freed. NULL is allowed. */
void hitchhike_close(struct hitchhike_queue *queue);

/*
 * Attach one more file. Returns its number, or -EMFILE at max_files. aio, and a ring
 * without registered files, keep only fd, and read whatever file that is at the time.
 */
int hitchhike_add_file(struct hitchhike_queue *queue, int fd);

/* Detach a file that has no binding, and whose requests have all been reaped. Does not close it. */
int hitchhike_remove_file(struct hitchhike_queue *queue, int file);

/*
 * Stage reads of one file. Hitchhike backends merge the reads of one call, so
 * pass as many as you have. The array is copied.
 *
 * Returns how many were taken from its front: fewer than count, or zero, when
 * the queue fills. Requests finish in any order, and a bad one fails alone, in
 * its completion.
 */
int hitchhike_read(struct hitchhike_queue *queue, int file,
		   const struct hitchhike_request *requests, unsigned int count);

/*
 * The same for reads of several files: requests[i] is of files[i]. Those of one
 * drive travel together, so keep a call to one drive where you can. If any of
 * the files is not attached, nothing is taken.
 */
int hitchhike_read_files(struct hitchhike_queue *queue, const int *files,
			 const struct hitchhike_request *requests, unsigned int count);

/* As hitchhike_read() for writes, which are never merged. */
int hitchhike_write(struct hitchhike_queue *queue, int file,
		    const struct hitchhike_request *requests, unsigned int count);

/* Start what is staged, without waiting. Returns zero on success. */
int hitchhike_submit(struct hitchhike_queue *queue);

/*
 * Start what is staged, wait for min completions, and store up to max. Returns
 * how many. min is capped at max and at the requests pending; signals do not
 * end the wait.
 */
int hitchhike_reap(struct hitchhike_queue *queue,
		   struct hitchhike_completion *completions, unsigned int min,
		   unsigned int max);

/*
 * Read rows of one file into any memory, and wait for them all. They may repeat
 * and overlap in the file, in any order: no block is read twice. Pass as many as
 * you have. A read that fails does so for every row that it was to serve.
 *
 * Returns how many rows were read in full. After a negative errno, the rows'
 * results mean nothing.
 *
 * The first call opens a second queue with the same options, and buffers of its
 * own: 4 KiB times depth, or more if merge is below 8. So requests may be pending
 * meanwhile, and options.buffers is left alone.
 */
int64_t hitchhike_gather(struct hitchhike_queue *queue, int file, struct hitchhike_row *rows,
			 size_t count);

/*
 * Stage transfers, as hitchhike_read() does reads. Those of one socket are sent in
 * order, and never raise SIGPIPE. A full socket holds up no other.
 *
 * The first call gives the queue over to transfers. It must be idle and have buffers
 * of at least 64 KiB, which are the library's from then on. Reads, writes and
 * bindings are then refused with -EBUSY.
 *
 * A result is the bytes sent, which are all of them, or the errno of a read or a
 * send. -ERANGE means that the file ends early. The peer then has only a part, so
 * the socket's later transfers get -ECANCELED, until all have been reaped.
 */
int hitchhike_transfer(struct hitchhike_queue *queue, const struct hitchhike_transfer *transfers,
		       unsigned int count);

/*
 * Withdraw all of a socket's transfers that have not been reaped. They get no
 * completion. Returns how many of their bytes were sent, or -EBUSY while a linked
 * send is in the kernel. Another thread may call this, if the owner is kept out.
 */
int64_t hitchhike_recall(struct hitchhike_queue *queue, int socket);

/*
 * For an event loop: fill in what to poll() for, after a reap that has returned fewer
 * than its max. Reap again when one is ready. Returns how many there are, which may
 * exceed room, or -EOPNOTSUPP unless the backend has a ring that does not poll.
 *
 * The queue's own descriptors come first. The very first has no events unless
 * the kernel has a read or a linked send.
 */
int hitchhike_watch(struct hitchhike_queue *queue, struct pollfd *fds, unsigned int room);

/* For bindings. The size lets later versions append fields. */
int hitchhike_bind_sized(struct hitchhike_queue *queue, int file,
			 const struct hitchhike_binding *binding, size_t size,
			 struct hitchhike_error *error);

/*
 * Bind a step to a file, while nothing is pending. Returns a number for
 * hitchhike_chase(). -EOPNOTSUPP means that the place does not work here.
 *
 * error may be NULL. If "auto" has picked the library, it says why.
 */
static inline int hitchhike_bind(struct hitchhike_queue *queue, int file,
				 const struct hitchhike_binding *binding,
				 struct hitchhike_error *error)
{
	return hitchhike_bind_sized(queue, file, binding, sizeof(*binding), error);
}

/* End a binding, or return -EBUSY if one of its chains is still going. */
int hitchhike_unbind(struct hitchhike_queue *queue, int binding);

/*
 * Stage chains, as hitchhike_read() does reads. offset is that of the first block,
 * and length, HITCHHIKE_STEP_SIZE at most, that of every block.
 *
 * A chain's result is the number of steps that it ran, and its buffer then has the
 * last block and the last state. Or it is -ELOOP, -ERANGE for a block that begins
 * at or after the file's end, or the errno of a read. The part of a block that lies
 * after the file's end is zeros.
 */
int hitchhike_chase(struct hitchhike_queue *queue, int binding,
		    const struct hitchhike_request *requests, unsigned int count);

/* A binding's place, which is never "auto". NULL if there is no such binding. */
const char *hitchhike_place(const struct hitchhike_queue *queue, int binding);

/*
 * Load a step, and give it a new name in a BPF file system, such as /sys/fs/bpf.
 * Whoever may read that file can then bind it. error may be NULL.
 */
int hitchhike_pin_step(const void *object, size_t object_size, const char *path,
		       struct hitchhike_error *error);

/*
 * Make the file's reaped writes durable, as fdatasync does, and wait for that.
 * Requests still pending are left alone, and are not covered.
 */
int hitchhike_flush(struct hitchhike_queue *queue, int file);

/* Requests taken and not yet reaped. */
unsigned int hitchhike_pending(const struct hitchhike_queue *queue);

/* The backend in use. */
const char *hitchhike_backend(const struct hitchhike_queue *queue);

/* Most reads in one Hitchhike request, or zero if the backend makes none. */
unsigned int hitchhike_merge(const struct hitchhike_queue *queue);

/* Whether the kernel offered file 0 the fast path when the queue opened. */
bool hitchhike_fast_path(const struct hitchhike_queue *queue);

/* Whether options.buffers is registered with the kernel. */
bool hitchhike_registered(const struct hitchhike_queue *queue);

/* Every setting of the ring, written as in options.ring. NULL without a ring. */
const char *hitchhike_ring(const struct hitchhike_queue *queue);

/*
 * The name of each backend, counting from zero, then NULL. One of them, "nil",
 * reports success and moves no data.
 */
const char *hitchhike_backend_name(unsigned int index);

#define HITCHHIKE_OFF_FAST_PATH 1

/*
 * Whether a backend works on a file: opens a queue and reads the first block.
 * Returns zero if so, HITCHHIKE_OFF_FAST_PATH for a Hitchhike backend that works
 * but saves nothing there, or a negative errno. why, which may be NULL, explains
 * the last two.
 */
int hitchhike_try_backend(int fd, const char *backend, struct hitchhike_error *why);

/* For bindings. The size lets later versions append fields. */
int hitchhike_get_geometry_sized(int fd, struct hitchhike_geometry *geometry,
				 size_t size, struct hitchhike_error *error);

/* Describe any file that a queue can open. error may be NULL. */
static inline int hitchhike_get_geometry(int fd, struct hitchhike_geometry *geometry,
					 struct hitchhike_error *error)
{
	return hitchhike_get_geometry_sized(fd, geometry, sizeof(*geometry), error);
}

/*
 * In a trial of `hitchhike run`, measure only what lies between these two. Each
 * flushes stdout, and returns once the counters are read. The first call of each
 * counts, from whichever thread or process. Outside a trial they do nothing.
 */
void hitchhike_window_open(void);
void hitchhike_window_close(void);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
