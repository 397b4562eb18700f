/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KERNEL_SANDBOX_H
#define KERNEL_SANDBOX_H

#include "kernel/seccomp.h"
#include "process/process.h"

/* For each need, a system call that the filters of any of a process's threads forbid, or NULL. */
struct sandbox {
	const char *obstacles[HEAP_NEED_COUNT];
};

int sandbox_read(const struct process *process, struct sandbox *sandbox);

#endif
