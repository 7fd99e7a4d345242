// SPDX-License-Identifier: MIT
/* posix-aio: the C library's aio_read and aio_write. A request starts as it is staged. */
#include <aio.h>
#include <errno.h>

#include "backend.h"
#include "results.h"

/* aio_suspend takes time and stack for each request that it watches. */
#define WATCHED 32

struct control {
	struct aiocb aiocb;
	uint64_t tag;
};

struct posix {
	struct hh_results refused;
	/* depth of them: those in flight, oldest first, and then the free ones */
	struct aiocb **order;
	unsigned int in_flight;
	struct control controls[];
};

static void posix_close(struct hitchhike_queue *q)
{
	struct posix *posix = q->state;

	free(posix->refused.places);
	free(posix->order);
	free(posix);
}

/*
 * glibc does not reset its aio in a forked child. Requests there wait for threads
 * that only the parent has, or for a lock that one of them held.
 */
static bool used_before_fork(const struct hitchhike_queue *q)
{
	static uint64_t first_user;
	uint64_t user = 0;

	__atomic_compare_exchange_n(&first_user, &user, q->process, false, __ATOMIC_SEQ_CST,
				    __ATOMIC_SEQ_CST);
	return user && user != q->process;
}

/* What glibc would do for one file: a thread that makes one request at a time. */
static int open_own_thread(struct hitchhike_queue *q, struct hitchhike_error *error)
{
	static const struct hh_backend own_thread = { "posix-aio", &hh_threads, 0, 0 };

	q->backend = &own_thread;
	q->options.max_workers = 1;
	return hh_threads.open(q, error);
}

static int posix_open(struct hitchhike_queue *q, struct hitchhike_error *error)
{
	size_t depth = q->options.depth;
	struct posix *posix;

	if (used_before_fork(q))
		return open_own_thread(q, error);
	posix = calloc(1, sizeof(*posix) + depth * sizeof(*posix->controls));
	if (!posix)
		return hh_fail_memory(error);
	q->state = posix;
	posix->order = calloc(depth, sizeof(*posix->order));
	if (!posix->order || !hh_results_init(&posix->refused, depth)) {
		posix_close(q);
		return hh_fail_memory(error);
	}
	for (size_t i = 0; i < depth; i++) {
		posix->controls[i].aiocb.aio_sigevent.sigev_notify = SIGEV_NONE;
		posix->order[i] = &posix->controls[i].aiocb;
	}
	return 0;
}

static void start(struct posix *posix, int (*call)(struct aiocb *), int fd,
		  const struct hitchhike_request *r, unsigned int count)
{
	for (; count; count--, r++) {
		struct aiocb *aiocb = posix->order[posix->in_flight];

		((struct control *)aiocb)->tag = r->tag;
		aiocb->aio_fildes = fd;
		aiocb->aio_offset = r->offset;
		aiocb->aio_buf = r->buffer;
		aiocb->aio_nbytes = r->length;
		if (call(aiocb))
			hh_results_add(&posix->refused, r->tag, -errno);
		else
			posix->in_flight++;
	}
}

static void posix_read(struct hitchhike_queue *q, int file,
		       const struct hitchhike_request *requests, unsigned int count)
{
	start(q->state, aio_read, q->fds[file], requests, count);
}

static void posix_write(struct hitchhike_queue *q, int file,
			const struct hitchhike_request *requests, unsigned int count)
{
	start(q->state, aio_write, q->fds[file], requests, count);
}

/* Take up to max that have finished, and keep the rest in their order. */
static unsigned int collect(struct posix *posix, struct hitchhike_completion *out,
			    unsigned int max)
{
	unsigned int count = 0, kept = 0;

	for (unsigned int i = 0; i < posix->in_flight; i++) {
		struct aiocb *aiocb = posix->order[i];
		int code = count < max ? aio_error(aiocb) : EINPROGRESS;
		ssize_t bytes;

		if (code == EINPROGRESS) {
			posix->order[i] = posix->order[kept];
			posix->order[kept++] = aiocb;
			continue;
		}
		bytes = aio_return(aiocb);
		out[count++] = (struct hitchhike_completion){
			.tag = ((struct control *)aiocb)->tag,
			.result = code ? -code : bytes,
		};
	}
	posix->in_flight = kept;
	return count;
}

static int posix_reap(struct hitchhike_queue *q, struct hitchhike_completion *out,
		      unsigned int min, unsigned int max)
{
	struct posix *posix = q->state;
	unsigned int count = hh_results_take(&posix->refused, out, max);

	do {
		if (count < min) {
			/* The oldest alone are too few, so sleep through their ends. */
			unsigned int skip = min - count - 1, rest = posix->in_flight - skip;

			/* Whatever ended the wait, collect finds out. */
			aio_suspend((const struct aiocb *const *)posix->order + skip,
				    rest < WATCHED ? rest : WATCHED, NULL);
		}
		count += collect(posix, out + count, max - count);
	} while (count < min);
	return count;
}

const struct hh_operations hh_posix = {
	.open = posix_open,
	.close = posix_close,
	.read = posix_read,
	.write = posix_write,
	.submit = hh_submit_nothing,
	.reap = posix_reap,
};
