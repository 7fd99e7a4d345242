/* SPDX-License-Identifier: MIT */
/* What bindings and their chains know of each other. */
#ifndef HITCHHIKE_CHAINS_H
#define HITCHHIKE_CHAINS_H

#include "backend.h"

struct hh_binding {
	struct hh_binding *next;
	int number;
	int file;
	int fd; /* the kernel's binding, or -1 if the library runs every step */
	const char *place;
	int (*step)(struct hitchhike_step *step);
	uint32_t state_size, max_steps;
	unsigned int going; /* chains that have no result yet */
	char *first_states; /* one for each place in the queue, if a drive could lose them */
};

/* chains.c */

/* Put hh_chaining around an idle queue's backend, unless it is there. */
bool hh_start_chaining(struct hitchhike_queue *q);
/* The head of the queue's list, in the order of their numbers. It must be chaining. */
struct hh_binding **hh_bindings(const struct hitchhike_queue *q);

/* binding.c */

struct hh_binding *hh_find_binding(const struct hitchhike_queue *q, int number);
void hh_free_binding(const struct hitchhike_queue *q, struct hh_binding *binding);

/* step.c: returns a descriptor of the program that is pinned or in the object. */
int hh_open_step(const struct hitchhike_binding *from, struct hitchhike_error *error);

#endif
