// SPDX-License-Identifier: GPL-2.0-or-later
#include <string.h>
#include <systemd/sd-login.h>

#include "abi/layout.h"
#include "attach/protect.h"
#include "attach/protection.h"
#include "enforce/enforce.h"
#include "process/process_lock.h"

struct subject identity_read(const struct process *process, struct identity *identity)
{
	if (process->pid != 1 && process->pid != getpid()) {
		sd_pidfd_get_unit(process->pidfd, &identity->unit);
		sd_pidfd_get_cgroup(process->pidfd, &identity->cgroup);
		identity->exe = process_exe(process);
	}
	if (identity->unit && !strcmp(identity->unit, "mtectld.service"))
		return (struct subject){};
	return (struct subject){ identity->unit, identity->exe, identity->cgroup };
}

void identity_free(struct identity *identity)
{
	free(identity->unit);
	free(identity->exe);
	free(identity->cgroup);
}

int enforce_setting(const struct process *process, const struct setting *setting,
		    const struct change_reason *reason, struct failure *failure)
{
	__autofree char *name = process_name(process), *unit = NULL;
	int err = protect_change(process, setting, failure);

	sd_pidfd_get_unit(process->pidfd, &unit);
	if (!err)
		journal_change(reason, unit, process->pid, "%s (pid %d) is now %s%s", name ?: "?",
			       process->pid, setting ? "in mode " : "unprotected",
			       setting ? setting_words(*setting).text : "");
	else if (err != -ESRCH)
		journal_change(reason, unit, process->pid, "%s was left as it is: %s", name ?: "?",
			       failure->text);
	return err;
}

static bool complies(const struct protection *now, struct setting wanted)
{
	if (now->heap == HEAP_KIND_UNKNOWN)
		return false;
	if (wanted.mode == MTECTL_CHECK_OFF)
		return now->state.mode == MTECTL_CHECK_OFF && !(now->heap_options & HEAP_ENABLED);
	return !protection_gap(now) && now->state.mode == wanted.mode &&
	       !!(now->state.flags & MTECTL_STATE_AUDIT) == wanted.audit &&
	       (now->heap != HEAP_KIND_OURS ||
		!!(now->heap_options & HEAP_STACKS) == wanted.stacks);
}

int enforce_rule(struct module *module, const struct process *process, const struct rule *rule,
		 bool only_if_untouched, const struct change_reason *cause, struct failure *failure)
{
	struct setting wanted = rule_setting(rule);
	struct change_reason reason = *cause;
	struct protection now;
	char why[384];
	int err = protection_read(module, process, false, &now, failure);

	if (err || complies(&now, wanted) || (only_if_untouched && now.heap != HEAP_KIND_NONE))
		return err;
	snprintf(why, sizeof(why), "%s; %s%s", reason.why, rule ? "rule from " : "no rule applies",
		 rule ? rule->origin : "");
	reason.why = why;
	return enforce_setting(process, wanted.mode == MTECTL_CHECK_OFF ? NULL : &wanted, &reason,
			       failure);
}

static int enforce_process(const struct process *process, void *enforcement)
{
	__cleanup(identity_free) struct identity identity = {};
	struct subject subject = identity_read(process, &identity);
	struct enforcement *run = enforcement;
	const struct rule *rule = policy_match(run->policy, subject);
	const struct rule *old = run->previous ? policy_match(run->previous, subject) : NULL;
	__cleanup(process_unlock) struct process_lock lock = {};
	struct failure failure;
	int err;

	if (run->scope ? !rule_matches(run->scope, subject) :
			 setting_equal(rule_setting(old), rule_setting(rule)))
		return 0;
	process_lock(&lock, process);
	err = enforce_rule(run->module, process, rule, false, run->reason, &failure);
	if (!err)
		run->done++;
	else if (err != -ESRCH && !run->refused++)
		run->refusal = failure;
	return 0;
}

void enforce_all(struct enforcement *enforcement)
{
	if (enforcement->scope || enforcement->policy->count ||
	    (enforcement->previous && enforcement->previous->count))
		process_for_each(enforce_process, enforcement);
}
