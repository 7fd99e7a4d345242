/* SPDX-License-Identifier: GPL-2.0 */
/* The measured window over all of fio's jobs, whatever their engines. */
#ifndef FIO_JOB_WINDOW_H
#define FIO_JOB_WINDOW_H

struct json_object;
struct thread_data;

/* Before the jobs start. */
void job_window_init(void);

/* A job is past its start-up and ramp. Further calls do nothing. */
void job_window_enter(struct thread_data *td);

/* A job's last I/O has finished. */
void job_window_leave(struct thread_data *td);

/* Add "window" to the output, if every job has left. */
void job_window_json(struct json_object *root);

#endif
