// SPDX-License-Identifier: MIT
/*
 * Sends that lend their buffer to the kernel. They have a ring of their own, so that
 * they work beside any backend. MSG_ZEROCOPY would need no ring, but it reports through
 * the socket's error queue, which is the caller's.
 */
#include <errno.h>
#include <liburing.h>
#include <stdlib.h>

#include "transfers.h"

/* Below this, pinning the pages costs more than a copy. */
#define LEAST_LOAN (16 << 10)

struct hh_lender {
	struct io_uring ring;
	bool works;
	size_t pages; /* of the loads that are lent */
};

void hh_lender_open(struct hh_transfers *t)
{
	struct io_uring_params params = {
		.flags = IORING_SETUP_SINGLE_ISSUER | IORING_SETUP_DEFER_TASKRUN |
			 IORING_SETUP_TASKRUN_FLAG | IORING_SETUP_CQSIZE,
		.cq_entries = 256,
	};

	t->lender = calloc(1, sizeof(*t->lender));
	if (t->lender)
		t->lender->works = !io_uring_queue_init_params(1, &t->lender->ring, &params);
}

int hh_lender_fd(const struct hh_transfers *t)
{
	return t->lender && t->lender->works ? t->lender->ring.ring_fd : -1;
}

static void take_back(struct hh_transfers *t, struct hh_load *load, int32_t usage)
{
	if (usage & IORING_NOTIF_USAGE_ZC_COPIED)
		t->streams[load->socket]->copier = load->cookie;
	if (!--load->loans)
		t->lender->pages -= load->pages;
	hh_pool_settle(&t->pool, load);
}

/* Returns whether a send's own result was among the completions. */
static bool harvest(struct hh_transfers *t, int *result)
{
	struct io_uring_cqe *cqe;
	bool found = false;

	while (!io_uring_peek_cqe(&t->lender->ring, &cqe)) {
		struct hh_load *load = io_uring_cqe_get_data(cqe);

		if (cqe->flags & IORING_CQE_F_NOTIF) {
			take_back(t, load, cqe->res);
		} else {
			if (cqe->flags & IORING_CQE_F_MORE && !load->loans++)
				t->lender->pages += load->pages;
			*result = cqe->res;
			found = true;
		}
		io_uring_cqe_seen(&t->lender->ring, cqe);
	}
	return found;
}

void hh_take_loans_back(struct hh_transfers *t)
{
	int none;

	if (t->lender && t->lender->pages)
		harvest(t, &none);
}

static bool worth_lending(struct hh_transfers *t, struct hh_item *item, uint32_t length)
{
	struct hh_load *load = item->load;
	socklen_t size = sizeof(load->cookie);

	/* A peer that stops reading keeps its loans, and the other half must serve the rest. */
	if (length < LEAST_LOAN || hh_lender_fd(t) < 0 ||
	    t->lender->pages + load->pages > t->pool.pages / 2)
		return false;
	load->socket = item->given.socket;
	return !getsockopt(load->socket, SOL_SOCKET, SO_COOKIE, &load->cookie, &size) &&
	       load->cookie != hh_stream_of(t, item)->copier;
}

int hh_lend(struct hh_transfers *t, struct hh_item *item, const struct hitchhike_request *bytes)
{
	struct io_uring_sqe *sqe;
	int result;

	if (!worth_lending(t, item, bytes->length))
		return -EOPNOTSUPP;
	sqe = io_uring_get_sqe(&t->lender->ring);
	io_uring_prep_send_zc(sqe, item->given.socket, bytes->buffer, bytes->length, HH_SEND_FLAGS,
			      IORING_SEND_ZC_REPORT_USAGE);
	io_uring_sqe_set_data(sqe, item->load);
	do {
		result = io_uring_submit_and_wait(&t->lender->ring, 1);
	} while ((result >= 0 || result == -EINTR || result == -EAGAIN) && !harvest(t, &result));

	/* An old kernel, another protocol than TCP or UDP, or 'ulimit -l'. */
	if (result == -EINVAL || result == -EOPNOTSUPP || result == -ENOMEM || result == -ENOBUFS) {
		hh_stream_of(t, item)->copier = item->load->cookie;
		return -EOPNOTSUPP;
	}
	return result;
}

void hh_lender_close(struct hh_transfers *t, bool inherited)
{
	struct hh_lender *lender = t->lender;

	while (!inherited && lender && lender->pages) {
		int ret = io_uring_submit_and_wait(&lender->ring, 1);

		if (ret < 0 && ret != -EINTR)
			break;
		hh_take_loans_back(t);
	}
	if (hh_lender_fd(t) >= 0) {
		/* A daemon closes what it inherits, and the number then goes to another file. */
		if (inherited)
			lender->ring.ring_fd = -1;
		io_uring_queue_exit(&lender->ring);
	}
	free(lender);
}
