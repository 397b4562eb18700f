/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The policy in force, which any thread may consult.
 *
 * Whoever changes a process looks up its rule while holding its process_lock, and whoever replaces
 * the policy visits the processes afterwards. So the last change to a process follows the last policy.
 */
#ifndef ENFORCE_ACTIVE_POLICY_H
#define ENFORCE_ACTIVE_POLICY_H

#include "policy/policy.h"
#include "process/process.h"

/* Copies the rule that covers @subject, and returns @copy, or NULL if there is none. */
const struct rule *active_policy_match(struct subject subject, struct rule *copy);
/* Whether a rule asks for @process to be protected. */
bool active_policy_covers(const struct process *process);

/* These two are for the policy manager, which never runs both at once. */
const struct policy *active_policy(void);
/* Exchanges @other with the policy in force. */
void active_policy_swap(struct policy *other);

#endif
