// SPDX-License-Identifier: GPL-2.0-or-later
/* Compares what a process has with what its rule asks for, changes it, and logs the outcome. */
#include <search.h>

#include "attach/protect.h"
#include "attach/protection.h"
#include "enforce/active_policy.h"
#include "enforce/enforce.h"
#include "enforce/outcomes.h"
#include "process/identity.h"
#include "process/process_lock.h"

/* A process can fork just before it is changed, so passes are repeated until one changes nothing. */
#define MAX_PASSES 8

/* A process under its lock, and the rule that covered it once the lock was taken. */
struct candidate {
	const struct process *process;
	struct process_lock lock;
	struct identity identity;
	struct subject subject;
	const struct rule *rule; /* NULL, or points to @rule_copy */
	struct rule rule_copy;
	bool is_routine; /* nobody has asked for this change */
	bool is_starting;
};

static void candidate_open(struct candidate *candidate, const struct process *process)
{
	candidate->process = process;
	process_lock(&candidate->lock, process);
	candidate->subject = identity_read(process, &candidate->identity);
	candidate->rule = active_policy_match(candidate->subject, &candidate->rule_copy);
}

static void candidate_close(struct candidate *candidate)
{
	identity_free(&candidate->identity);
	process_unlock(&candidate->lock);
}

static void log_change(const struct candidate *candidate, const struct change_reason *reason,
		       const char *outcome)
{
	__autofree char *name = process_name(candidate->process);
	pid_t pid = candidate->process->pid;

	change_log(reason, candidate->identity.unit, pid, "%s (pid %d) %s", name ?: "?", pid,
		   outcome);
}

/* What somebody asked for is always logged, and what the daemon does by itself only if it is news. */
static void note_refusal(const struct candidate *candidate, const struct change_reason *reason,
			 const char *verb, const struct failure *failure)
{
	char outcome[sizeof(failure->text) + 64];

	if (!outcome_note(candidate->process, candidate->subject, true, failure->text) &&
	    candidate->is_routine)
		return;
	snprintf(outcome, sizeof(outcome), "%s: %s", verb, failure->text);
	log_change(candidate, reason, outcome);
}

static void note_success(const struct candidate *candidate, const struct change_reason *reason,
			 const struct setting *setting)
{
	char outcome[64] = "is now unprotected";

	if (setting)
		snprintf(outcome, sizeof(outcome), "%s in mode %s",
			 candidate->is_starting ? "is to start" : "is now",
			 setting_words(*setting).text);
	if (!candidate->is_routine ||
	    outcome_note(candidate->process, candidate->subject, false, outcome))
		log_change(candidate, reason, outcome);
}

static int change(const struct candidate *candidate, const struct setting *setting,
		  const struct change_reason *reason, struct failure *failure)
{
	int err = protect_change(candidate->process, setting, failure);

	if (!err)
		note_success(candidate, reason, setting);
	else if (err != -ESRCH)
		note_refusal(candidate, reason, "was left as it is", failure);
	return err;
}

int enforce_setting(const struct process *process, const struct setting *setting,
		    const struct change_reason *reason, struct failure *failure)
{
	__cleanup(candidate_close) struct candidate candidate = {};

	candidate_open(&candidate, process);
	return change(&candidate, setting, reason, failure);
}

static bool complies(const struct protection *now, struct setting wanted)
{
	if (now->heap == HEAP_KIND_UNKNOWN)
		return false;
	if (wanted.mode == MTECTL_CHECK_OFF)
		return now->state.mode == MTECTL_CHECK_OFF && !now->is_requested;
	if (protection_reason(now) || now->state.mode != wanted.mode ||
	    !!(now->state.flags & MTECTL_STATE_AUDIT) != wanted.audit)
		return false;
	return now->heap != HEAP_KIND_OURS ||
	       (now->has_stacks == wanted.stacks && now->heap_only == wanted.heap_only);
}

static int apply_rule(const struct candidate *candidate, const struct change_reason *cause,
		      struct failure *failure)
{
	struct setting wanted = rule_setting(candidate->rule);
	struct change_reason reason = *cause;
	char why[384];

	if (candidate->rule)
		snprintf(why, sizeof(why), "%s; rule from %s", cause->why, candidate->rule->origin);
	else
		snprintf(why, sizeof(why), "%s; no rule applies", cause->why);
	reason.why = why;
	return change(candidate, wanted.mode == MTECTL_CHECK_OFF ? NULL : &wanted, &reason,
		      failure);
}

int enforce_at_exec(const struct process *process)
{
	__cleanup(candidate_close) struct candidate candidate = { .is_routine = true,
								  .is_starting = true };
	struct failure failure;

	candidate_open(&candidate, process);
	if (rule_setting(candidate.rule).mode == MTECTL_CHECK_OFF)
		return 0;
	return apply_rule(&candidate, &DAEMON_REASON("the process started"), &failure);
}

static void note_failed_refresh(const struct candidate *candidate, const struct failure *failure)
{
	note_refusal(candidate, &DAEMON_REASON("it loaded code or installed a filter"),
		     "runs unprotected", failure);
}

/* Every start and every dlopen() comes here, so the identity is read only after a failure. */
int enforce_refresh(const struct process *process)
{
	__cleanup(candidate_close) struct candidate candidate = { process, .is_routine = true };
	struct failure failure;
	int err;

	process_lock(&candidate.lock, process);
	err = protect_refresh(process, &failure);
	if (err && err != -ESRCH) {
		candidate.subject = identity_read(process, &candidate.identity);
		note_failed_refresh(&candidate, &failure);
	}
	return err;
}

static bool is_untouched(const struct protection *now)
{
	return now->heap == HEAP_KIND_NONE || now->only_pools;
}

/* Removing the module turns off the checks of audited processes, and leaves their heaps on. */
static bool has_lost_audit(const struct protection *now, struct setting wanted)
{
	return wanted.audit && now->is_audited && now->state.mode == MTECTL_CHECK_OFF;
}

int enforce_late(const struct process *process, unsigned int needs)
{
	__cleanup(candidate_close) struct candidate candidate = { .is_routine = true };
	__cleanup(module_disconnectp) struct module *module = NULL;
	struct protection now;
	struct failure failure;
	struct setting wanted;
	int err = module_connect(&module);

	if (err)
		return err;
	candidate_open(&candidate, process);
	wanted = rule_setting(candidate.rule);
	err = protection_read(module, process, false, &now, &failure);
	if (err)
		return err;
	if (now.heap == HEAP_KIND_UNKNOWN)
		return -ETIME;

	if (now.is_waiting || (needs & NEED_REFRESH && now.heap == HEAP_KIND_OURS))
		err = protect_refresh(process, &failure);
	if (err && err != -ESRCH)
		note_failed_refresh(&candidate, &failure);
	if (err || !candidate.rule || complies(&now, wanted))
		return err;
	if (needs & NEED_RULE)
		err = apply_rule(&candidate, &DAEMON_REASON("it changed cgroup"), &failure);
	else if (wanted.mode != MTECTL_CHECK_OFF &&
		 (is_untouched(&now) || has_lost_audit(&now, wanted)))
		err = apply_rule(&candidate, &DAEMON_REASON("it was found running"), &failure);
	else
		return 0;
	return err ? err : 1;
}

struct pass {
	struct enforcement *enforcement;
	struct module *module;
	void *visited; /* a tsearch() tree of pidfd inodes, from all passes so far */
	bool has_changed;
};

static int compare_inodes(const void *a, const void *b)
{
	return ((uintptr_t)a > (uintptr_t)b) - ((uintptr_t)a < (uintptr_t)b);
}

static void keep_inode(void *inode)
{
}

static bool is_affected(const struct enforcement *enforcement, const struct process *process)
{
	__cleanup(identity_free) struct identity identity = {};
	struct subject subject = identity_read(process, &identity);

	if (enforcement->scope)
		return rule_matches(enforcement->scope, subject);
	return !setting_equal(rule_setting(policy_match(enforcement->previous, subject)),
			      rule_setting(policy_match(active_policy(), subject)));
}

static int update_process(struct pass *pass, const struct process *process, struct failure *failure)
{
	__cleanup(candidate_close) struct candidate candidate = {};
	struct protection now;
	int err;

	candidate_open(&candidate, process);
	err = protection_read(pass->module, process, false, &now, failure);
	if (err || complies(&now, rule_setting(candidate.rule)))
		return err;
	err = apply_rule(&candidate, pass->enforcement->reason, failure);
	pass->has_changed |= !err;
	return err;
}

static int visit(const struct process *process, void *data)
{
	void *inode = (void *)(uintptr_t)process->inode;
	struct pass *pass = data;
	struct enforcement *enforcement = pass->enforcement;
	struct failure failure;
	int err;

	if (tfind(inode, &pass->visited, compare_inodes))
		return 0;
	if (!tsearch(inode, &pass->visited, compare_inodes))
		return -ENOMEM;
	if (!is_affected(enforcement, process))
		return 0;
	err = update_process(pass, process, &failure);
	if (!err)
		enforcement->done++;
	else if (err != -ESRCH && !enforcement->refused++)
		enforcement->first_refusal = failure;
	return 0;
}

int enforce_all(struct enforcement *enforcement, struct failure *failure)
{
	struct pass pass = { enforcement, .has_changed = true };
	int err;

	if (!enforcement->scope && !enforcement->previous->count && !active_policy()->count)
		return 0;
	err = module_connect(&pass.module);
	if (err)
		return fail(failure, err, "cannot reach the kernel module: %m; try again");
	for (int i = 0; i < MAX_PASSES && pass.has_changed && !err; i++) {
		pass.has_changed = false;
		err = process_for_each(visit, &pass);
	}
	tdestroy(pass.visited, keep_inode);
	module_disconnect(pass.module);
	return err ? fail(failure, err, "cannot list the processes: %m; try again") : 0;
}
