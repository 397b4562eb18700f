/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Lets one thread at a time change a process. Two could each put a heap into it. */
#ifndef DAEMON_CLAIM_H
#define DAEMON_CLAIM_H

#include <sys/queue.h>

#include "process.h"

struct claim {
	uint64_t process; /* 0 until it is taken */
	LIST_ENTRY(claim) link;
};

/* Waits only for a claim on the same process. */
void claim_take(struct claim *claim, const struct process *process);
void claim_drop(struct claim *claim);

#endif
