/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Brings processes into line with the policy in force. All of these block, so they are for jobs. */
#ifndef ENFORCE_ENFORCE_H
#define ENFORCE_ENFORCE_H

#include "enforce/change_log.h"
#include "policy/policy.h"
#include "process/process.h"

/* Gives @process a setting whatever its rule says, or with NULL disables it. */
int enforce_setting(const struct process *process, const struct setting *setting,
		    const struct change_reason *reason, struct failure *failure);

/* Applies its rule to a process that has no heap yet, and so was never set by hand. */
int enforce_on_new(const struct process *process, const char *why);

/* A visit to the running processes after the policy has changed. */
struct enforcement {
	/* Only the processes whose setting differs from the one that this gave them are changed. */
	const struct policy *previous;
	/* If this is set, the processes that it matches are changed instead. */
	const struct rule *scope;
	const struct change_reason *reason;

	size_t done, refused;
	struct failure first_refusal;
};

int enforce_all(struct enforcement *enforcement, struct failure *failure);

#endif
