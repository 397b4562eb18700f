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

/* For a process that is held at its exec, and for one that is held at a load or a new filter. */
int enforce_at_exec(const struct process *process);
int enforce_refresh(const struct process *process);

/* What may be wrong with a process that is running. A heap that waits is always refreshed. */
enum enforce_need {
	/* Its rule applies if it has no heap yet, and so was never set by hand. */
	NEED_HEAP = 1 << 0,
	/* Its rule applies in any case, for it may be a new one. */
	NEED_RULE = 1 << 1,
	/* It has loaded code or installed a filter unseen. */
	NEED_REFRESH = 1 << 2,
};

/* Returns 1 if it applied the rule. */
int enforce_late(const struct process *process, unsigned int needs);

/* Whether those three failed for a reason that can pass, rather than refused the process. */
static inline bool enforce_may_retry(int err)
{
	return err < 0 && err != -ESRCH && err != -ENOEXEC;
}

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
