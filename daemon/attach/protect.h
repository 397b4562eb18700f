/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef ATTACH_PROTECT_H
#define ATTACH_PROTECT_H

#include "api/setting.h"
#include "process/process.h"

/* Enables, or with NULL disables. */
int protect_change(const struct process *process, const struct setting *setting,
		   struct failure *failure);

#endif
