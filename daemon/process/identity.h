/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which workload a process belongs to: its unit, its executable and its cgroup. */
#ifndef PROCESS_IDENTITY_H
#define PROCESS_IDENTITY_H

#include "policy/policy.h"
#include "process/process.h"

/* Owns the strings of a struct subject. Any may be NULL. */
struct identity {
	char *unit, *exe, *cgroup;
};

/* Returns what rules choose @process by: nothing for init and mtectld, which no rule covers. */
struct subject identity_read(const struct process *process, struct identity *identity);
void identity_free(struct identity *identity);

#endif
