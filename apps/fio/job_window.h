/* SPDX-License-Identifier: GPL-2.0 */
/* The measured window and the timeline over all of fio's jobs, whatever their engines. */
#ifndef FIO_JOB_WINDOW_H
#define FIO_JOB_WINDOW_H

#include <stdint.h>
#include <time.h>

struct json_object;
struct thread_data;

/* Before the jobs start. */
void job_window_init(void);

/* A job is past its start-up and ramp. Further calls do nothing. */
void job_window_enter(struct thread_data *td);

/* A job's last I/O has finished. */
void job_window_leave(struct thread_data *td);

/* So many of a job's units, with so many bytes in all, have completed and been measured. */
void job_window_count(struct thread_data *td, const struct timespec *now, uint64_t units,
		      uint64_t bytes);

/* Add "window" and "timeline" to the output, if every job has left. */
void job_window_json(struct json_object *root);

/* The single reads and writes that some units stand for. */
uint64_t job_ios_in(const struct thread_data *td, uint64_t units, uint64_t bytes);

/* fio's own clock, in nanoseconds. */
uint64_t job_now_ns(void);
struct timespec job_time_at(uint64_t ns);

#endif
