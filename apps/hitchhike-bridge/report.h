/* SPDX-License-Identifier: MIT */
/* What the bridge tells its user: the counts of --stats, and why it leaves something alone. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* docs/bridge.md says what each counts. */
#define EACH_COUNTER(X)                                                                       \
	X(sendfiles_queued) X(sendfiles_passed) X(writes_queued) X(refusals) X(transfers)     \
	X(transfers_urgent) X(transfers_by_hand) X(resets) X(files_adopted) X(files_reopened) \
	X(reads_joined) X(reads_alone) X(ring_calls) X(batches) X(windows) X(windows_missed)

#define ENUMERATE(name) COUNTER_##name,
enum { EACH_COUNTER(ENUMERATE) COUNTERS };

extern __attribute__((visibility("hidden"))) _Atomic uint64_t counters[COUNTERS], latest_batch;

#define COUNT_MANY(name, n) \
	atomic_fetch_add_explicit(&counters[COUNTER_##name], n, memory_order_relaxed)
#define COUNT(name) COUNT_MANY(name, 1)

enum reason { NO_QUEUE, NO_THREAD, IN_MEMORY, NO_PROC, NO_DIRECT, LOCKED, NO_JOINING, NO_STATS, REASONS };

void start_reports(void);
/* Once for each reason, among this process and those that it forks. */
__attribute__((cold, format(printf, 2, 3))) void say_once(enum reason reason, const char *format, ...);
bool keeps_counts(void);
/* Move this process's counts to the file. */
void save_counts(void);
void forget_parents_counts(void);
