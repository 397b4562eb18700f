/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef PROCESS_WORKER_H
#define PROCESS_WORKER_H

#include "process/target.h"

/* Runs in the worker. Whatever it leaves in @result is untrusted. */
typedef void (*worker_fn)(const struct target *target, const void *input, void *result);

/* A child without privileges that reads a target's memory and files. */
struct worker {
	int pidfd; /* readable once the worker has ended */
	void *result;
	size_t size;
};

int worker_start(struct worker *worker, worker_fn function, const struct target *target,
		 const void *input, size_t result_size, unsigned int seconds);
/* Waits for the end. On success the result stays valid until worker_free(). */
int worker_wait(struct worker *worker);
void worker_free(struct worker *worker);

int worker_call(worker_fn function, const struct target *target, const void *input, void *result,
		size_t result_size);

#endif
