/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Jobs run beside the loop, in one queue for each kind and user. They are for work that a process
 * can drag out: it chooses how much there is to read of it and, with a file system of its own, how
 * long a read takes. With separate queues, a user can delay only their own jobs.
 */
#ifndef BASE_JOB_H
#define BASE_JOB_H

#include <pthread.h>
#include <stdbool.h>
#include <sys/queue.h>
#include <systemd/sd-event.h>

enum job_kind {
	JOB_EXAMINE,
	JOB_SYMBOLISE,
	JOB_CHANGE,
	JOB_HOLD,
	JOB_SCAN,
	JOB_ATTACH,
	JOB_LIST,
	JOB_LIST_FOR_ROOT,
	JOB_CENSUS,
};

struct job {
	enum job_kind kind;
	uint32_t user;
	/* Runs in a thread, and is left out if none can be made. */
	void (*run)(void *data);
	/* Runs in the loop afterwards, and may free the job or add it again. */
	void (*done)(void *data);
	void *data;
	bool is_urgent; /* goes ahead of the jobs in its queue that wait and are not urgent */
	STAILQ_ENTRY(job) link;
};

struct job_queues;

int job_queues_new(sd_event *event, struct job_queues **jobs);
/* Jobs that have not ended are left to the process's exit. */
void job_queues_free(struct job_queues *jobs);

int job_add(struct job_queues *jobs, struct job *job);
/* These count the jobs that run or wait. */
size_t job_count(const struct job_queues *jobs, enum job_kind kind, uint32_t user);
size_t job_count_all(const struct job_queues *jobs, enum job_kind kind);
/* For when the loop has ended. False if no job ends before @deadline, in monotonic time. */
bool job_wait(struct job_queues *jobs, int64_t deadline);

/* Starts a thread with all signals blocked, since the loop handles those. */
int thread_start(pthread_t *thread, void *(*run)(void *), void *data);

#endif
