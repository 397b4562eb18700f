/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Lets one thread at a time change a process. Two could each put a heap into it. */
#ifndef PROCESS_PROCESS_LOCK_H
#define PROCESS_PROCESS_LOCK_H

#include <sys/queue.h>

#include "process/process.h"

struct process_lock {
	uint64_t process; /* 0 until it is taken */
	LIST_ENTRY(process_lock) link;
};

/* Waits only for a lock on the same process. */
void process_lock(struct process_lock *lock, const struct process *process);
void process_unlock(struct process_lock *lock);

#endif
