/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A handle on a process, and simple facts about it. */
#ifndef PROCESS_PROCESS_H
#define PROCESS_PROCESS_H

#include <stdint.h>
#include <sys/types.h>

#include "base/failure.h"

/* A handle that stays with one process, whoever gets its pid later. */
struct process {
	pid_t pid;
	uint64_t inode; /* of the pidfd */
	int pidfd;
	int dir; /* in /proc, of a thread that is alive */
};

#define PROCESS_NONE ((struct process){ .pidfd = -1, .dir = -1 })

int process_open(pid_t pid, struct process *process, struct failure *failure);
/* -ESRCH unless @pid is still the process whose pidfd had @inode. */
int process_reopen(pid_t pid, uint64_t inode, struct process *process);
/* The caller closes @copy even on failure. */
int process_copy(const struct process *process, struct process *copy);
void process_close(struct process *process);
/* Leaves out kernel threads and zombies, and stops at a negative result. */
int process_for_each(int (*visit)(const struct process *process, void *data), void *data);

FILE *process_fopen(const struct process *process, const char *name);
/* The caller frees these. NULL if the process has gone. */
char *process_name(const struct process *process);
char *process_exe(const struct process *process);
/* Its user, or root if that user may not debug it. */
uid_t process_owner(const struct process *process);
/* The user that limits count it against: its own, or the ordinary user who made its namespace. */
uid_t process_user(const struct process *process);
uint64_t process_auxv(const struct process *process, uint64_t type);

#endif
