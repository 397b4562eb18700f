/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Workers parse what a process controls: its memory, ELF files and DWARF. A worker is this program
 * executed anew and confined, so it has nothing of the daemon's but what a call passes to it.
 */
#ifndef PROCESS_WORKER_H
#define PROCESS_WORKER_H

#include "process/target.h"

struct worker_job {
	const char *name;
	/* Runs in the worker. @result starts as zeros. */
	void (*run)(const struct target *target, const void *input, void *result);
	unsigned int seconds; /* after which the worker is killed; 0 for 10 */
	bool returns_text;    /* the result is a string, and is copied only up to its NUL */
};

/* Defines a job, and lists it in the section where a new worker looks its name up. */
#define WORKER_JOB(job, ...)                                                \
	static const struct worker_job job = { .name = #job, __VA_ARGS__ }; \
	__attribute__((__section__("worker_jobs"),                          \
		       __used__)) static const struct worker_job *const job##_entry = &job

/*
 * Runs @job in a worker of its own, and waits for it. @input must hold no pointers. @result is
 * untrusted, and on failure may be partly written. Gives -ETIMEDOUT if the worker ran out of time,
 * and -EBADMSG if it crashed.
 */
int worker_call(const struct worker_job *job, const struct target *target, const void *input,
		size_t input_size, void *result, size_t result_size);

/* A worker that is kept between calls, to save the cost of starting one. Starts as zeros. */
struct worker {
	const struct worker_job *job;
	pid_t pid; /* 0 if none is running */
	int socket;
	int64_t reuse_until;
};

/*
 * Like worker_call(), but keeps the worker, which then knows all earlier calls. So those must be
 * for one user, and @job must free what it takes. A call gets at least half of the job's time.
 */
int worker_run(struct worker *worker, const struct worker_job *job, const struct target *target,
	       const void *input, size_t input_size, void *result, size_t result_size);
void worker_stop(struct worker *worker);

#endif
