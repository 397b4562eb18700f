/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef DAEMON_SANDBOX_H
#define DAEMON_SANDBOX_H

#include "process.h"

/* Fails unless the heap can work under the seccomp filters of all of the process's threads. */
int sandbox_check(const struct process *process, struct failure *failure);

#endif
