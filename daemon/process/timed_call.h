/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Reading a process's memory can block for ever, on a file system that hangs or that the process
 * serves itself. So it is done in a thread, which is abandoned if it sleeps for too long.
 */
#ifndef PROCESS_TIMED_CALL_H
#define PROCESS_TIMED_CALL_H

#include <stdbool.h>

#include "process/process.h"

struct timed_call;

typedef int (*timed_call_fn)(struct timed_call *call, const struct process *process, void *data,
			     struct failure *failure);

/*
 * @function works on a copy of @data, which must hold no pointers, and which is copied back if it
 * ends in time. Otherwise this gives -ETIME, as it does at once while that thread is still stuck.
 */
int timed_call_run(const struct process *process, timed_call_fn function, void *data, size_t size,
		   struct failure *failure);
/* @function calls this before it changes anything. False if it has timed out, and so must not. */
bool timed_call_commit(struct timed_call *call);

#endif
