/* SPDX-License-Identifier: MIT */
/* The way down to a key's leaf, as a chain. This is C, as it is compiled to eBPF too. */
#pragma once

#include <hitchhike.h>

/* Inner of page.h. */
struct step_page {
	uint32_t checksum;
	uint16_t level, count;
	uint64_t id;
	uint64_t keys[254];
	uint64_t children[255];
};

/* The state of a chain. */
struct descent {
	uint64_t key;
	uint64_t id;	/* of the page to come */
	uint32_t level; /* likewise */
	uint32_t rank;
};

#ifdef __cplusplus
extern "C"
#endif
int descend(struct hitchhike_step *step);
