// SPDX-License-Identifier: MIT
/* threads: a pool that calls pread and pwrite. A request starts as it is staged. */
#include <pthread.h>
#include <signal.h>
#include <string.h>

#include "backend.h"
#include "results.h"
#include "sync.h"

#define DEFAULT_WORKERS 64

struct job {
	struct hitchhike_request request;
	int fd;
	bool write;
};

struct pool {
	pthread_mutex_t lock; /* over all but the threads */
	pthread_cond_t has_jobs, has_results;
	struct job *jobs; /* circular, with depth places */
	unsigned int depth, first, waiting;
	struct hh_results results;
	unsigned int wanted; /* by the owner, while it sleeps */
	bool closing;
	unsigned int thread_count;
	pthread_t threads[];
};

static void *work(void *argument)
{
	struct pool *pool = argument;

	pthread_mutex_lock(&pool->lock);
	while (!pool->closing) {
		struct job job;
		int32_t result;

		if (!pool->waiting) {
			pthread_cond_wait(&pool->has_jobs, &pool->lock);
			continue;
		}
		job = pool->jobs[pool->first];
		pool->first = (pool->first + 1) % pool->depth;
		pool->waiting--;
		pthread_mutex_unlock(&pool->lock);

		result = hh_transfer(job.fd, job.write, &job.request);

		pthread_mutex_lock(&pool->lock);
		hh_results_add(&pool->results, job.request.tag, result);
		if (hh_results_count(&pool->results) == pool->wanted)
			pthread_cond_signal(&pool->has_results);
	}
	pthread_mutex_unlock(&pool->lock);
	return NULL;
}

static void stop_threads(struct pool *pool)
{
	pthread_mutex_lock(&pool->lock);
	pool->closing = true;
	pthread_cond_broadcast(&pool->has_jobs);
	pthread_mutex_unlock(&pool->lock);
	for (unsigned int i = 0; i < pool->thread_count; i++)
		pthread_join(pool->threads[i], NULL);
	pthread_cond_destroy(&pool->has_jobs);
	pthread_cond_destroy(&pool->has_results);
	pthread_mutex_destroy(&pool->lock);
}

static void pool_close(struct hitchhike_queue *q)
{
	struct pool *pool = q->state;

	/* A child has none of the threads, and one of them may have held the lock. */
	if (!hh_inherited(q))
		stop_threads(pool);
	free(pool->results.places);
	free(pool->jobs);
	free(pool);
}

/* They inherit a full mask, so that the program's signals go to its own threads. */
static int start_threads(struct pool *pool, unsigned int count)
{
	sigset_t all, before;
	int ret = 0;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	while (pool->thread_count < count &&
	       !(ret = pthread_create(&pool->threads[pool->thread_count], NULL, work, pool)))
		pool->thread_count++;
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return ret;
}

static int pool_open(struct hitchhike_queue *q, struct hitchhike_error *error)
{
	unsigned int depth = q->options.depth;
	unsigned int most = q->options.max_workers ? q->options.max_workers : DEFAULT_WORKERS;
	unsigned int count = most < depth ? most : depth;
	struct pool *pool = calloc(1, sizeof(*pool) + count * sizeof(*pool->threads));
	int ret;

	if (!pool)
		return hh_fail_memory(error);
	q->state = pool;
	pthread_mutex_init(&pool->lock, NULL);
	pthread_cond_init(&pool->has_jobs, NULL);
	pthread_cond_init(&pool->has_results, NULL);
	pool->depth = depth;
	pool->jobs = calloc(depth, sizeof(*pool->jobs));
	if (!pool->jobs || !hh_results_init(&pool->results, depth)) {
		pool_close(q);
		return hh_fail_memory(error);
	}
	ret = start_threads(pool, count);
	if (!ret)
		return 0;
	pool_close(q);
	return hh_fail(error, ret, "Lower max_workers, or raise 'ulimit -u'.",
		       "threads: cannot start %u workers: %s", count, strerror(ret));
}

static void add_jobs(struct pool *pool, int fd, bool write,
		     const struct hitchhike_request *r, unsigned int count)
{
	pthread_mutex_lock(&pool->lock);
	for (unsigned int i = 0; i < count; i++)
		pool->jobs[(pool->first + pool->waiting++) % pool->depth] =
			(struct job){ r[i], fd, write };
	pthread_mutex_unlock(&pool->lock);
	for (unsigned int i = 0; i < count; i++)
		pthread_cond_signal(&pool->has_jobs);
}

static void pool_read(struct hitchhike_queue *q, int file,
		      const struct hitchhike_request *requests, unsigned int count)
{
	add_jobs(q->state, q->fds[file], false, requests, count);
}

static void pool_write(struct hitchhike_queue *q, int file,
		       const struct hitchhike_request *requests, unsigned int count)
{
	add_jobs(q->state, q->fds[file], true, requests, count);
}

static int pool_reap(struct hitchhike_queue *q, struct hitchhike_completion *out,
		     unsigned int min, unsigned int max)
{
	struct pool *pool = q->state;
	unsigned int count;

	pthread_mutex_lock(&pool->lock);
	pool->wanted = min;
	while (hh_results_count(&pool->results) < min)
		pthread_cond_wait(&pool->has_results, &pool->lock);
	pool->wanted = 0;
	count = hh_results_take(&pool->results, out, max);
	pthread_mutex_unlock(&pool->lock);
	return count;
}

const struct hh_operations hh_threads = {
	.open = pool_open,
	.close = pool_close,
	.read = pool_read,
	.write = pool_write,
	.submit = hh_submit_nothing,
	.reap = pool_reap,
};
