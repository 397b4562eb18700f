/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Whether a process's seccomp filters let the heap work. */
#ifndef KERNEL_SANDBOX_H
#define KERNEL_SANDBOX_H

#include "kernel/seccomp.h"
#include "process/process.h"

/* Sets @call to one that @caller, one of BY_*, makes and some thread may not; or to NULL. */
int sandbox_find_forbidden_call(const struct process *process, unsigned int caller,
				const char **call);

#endif
