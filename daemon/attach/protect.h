/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Changes a process's protection. Each of these blocks, and needs the process's lock. */
#ifndef ATTACH_PROTECT_H
#define ATTACH_PROTECT_H

#include "api/setting.h"
#include "process/process.h"

/*
 * Enables, or with NULL disables. A failure changes nothing. A process that is only just starting,
 * as one that is held at its exec, gets a heap that stays off until protect_refresh().
 */
int protect_change(const struct process *process, const struct setting *setting,
		   struct failure *failure);

/*
 * Brings what was asked for earlier up to date with the process's libraries and seccomp filters:
 * after a load call or a new filter, or if the heap is waiting. If the process can no longer be
 * protected, this turns its checks off and fails with the reason.
 */
int protect_refresh(const struct process *process, struct failure *failure);

#endif
