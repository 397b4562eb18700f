/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef DAEMON_PROTECT_H
#define DAEMON_PROTECT_H

#include "process.h"
#include "setting.h"

/* Enables, or with NULL disables. */
int protect_change(const struct process *process, const struct setting *setting,
		   struct failure *failure);

#endif
