// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A change of policy alternates between jobs, for whatever can block, and the loop:
 *
 *   plan (job)     works out the next policy, from the files and systemd
 *   adopt (loop)   puts it in force, so that processes which start from now on get it
 *   commit (job)   saves it, and changes the running processes
 *   settle (loop)  answers; after a failure, first restores the old policy and processes
 */
#include <string.h>

#include "base/host.h"
#include "base/text.h"
#include "base/timestamp.h"
#include "bpf/records.h"
#include "enforce/active_policy.h"
#include "enforce/auto_attach.h"
#include "enforce/enforce.h"
#include "enforce/policy_manager.h"
#include "enforce/status.h"
#include "policy/config.h"
#include "process/systemd.h"

#define SAVED_POLICY STATE_DIRECTORY "/policy.conf"
#define STOP_USEC (20 * USEC_PER_SEC)

struct change {
	STAILQ_ENTRY(change) link;
	struct policy_manager *manager;
	struct change_request request;
	struct change_result result;
	struct process process;
	struct policy other; /* the next policy until it is adopted, and then the previous one */
	struct job job;
};

struct policy_manager {
	struct job_queues *jobs;
	struct policy_listener listener;
	struct auto_attach *auto_attach;
	STAILQ_HEAD(, change) changes; /* the first is under way */
	unsigned int modes;
	bool is_stale;
};

/* Gives a rule for an alias the unit's own name. The unit may also be installed later. */
static int resolve_units(struct policy *policy, struct failure *failure)
{
	__cleanup(systemd_close) struct systemd systemd = {};

	for (size_t i = 0; i < policy->count; i++) {
		int err;

		if (policy->rules[i].selector != SELECT_UNIT)
			continue;
		err = systemd_resolve_unit(&systemd, &policy->rules[i], failure);
		if (err && err != -ENOENT)
			return err;
	}
	return 0;
}

static int plan_reload(unsigned int modes, struct policy *next, struct failure *failure)
{
	int err;

	*next = POLICY_DEFAULT;
	err = config_read_all(CONFIG_PATH, next, failure);
	if (err)
		return err;
	policy_fit_to_host(next, host_rank(host_identity()), modes);
	err = resolve_units(next, failure);
	if (err)
		return err;
	return policy_inherit(next, active_policy(), failure);
}

static int plan_unit(struct rule *rule, struct policy *next, struct failure *failure)
{
	__cleanup(systemd_close) struct systemd systemd = {};
	bool has_rule = policy_unit_rule(active_policy(), rule->pattern);
	int err = systemd_resolve_unit(&systemd, rule, failure);

	/* A unit that has been removed can still lose its rule. */
	if (err == -ENOENT && has_rule && rule->setting.mode == MTECTL_CHECK_OFF)
		err = 0;
	if (err)
		return err;
	return policy_with_unit(active_policy(), rule, next, failure);
}

static int plan_escalation(const struct rule *rule, struct policy *next, struct failure *failure)
{
	int err = policy_copy(active_policy(), next, failure);

	if (!err)
		policy_escalate(next, rule);
	return err;
}

static void plan(void *data)
{
	struct change *change = data;
	struct change_result *result = &change->result;
	struct rule *rule = &change->request.rule;

	if (change->request.kind == CHANGE_UNIT)
		result->err = plan_unit(rule, &change->other, &result->failure);
	else if (change->request.kind == CHANGE_ESCALATE)
		result->err = plan_escalation(rule, &change->other, &result->failure);
	else
		result->err = plan_reload(change->manager->modes, &change->other, &result->failure);
}

static int save(const struct change *change, struct failure *failure)
{
	int changed = config_save(SAVED_POLICY, active_policy(), failure);

	if (changed > 0)
		change_log(&change->request.reason, NULL, 0,
			   "The policy has changed; rules on this host: %zu",
			   active_policy()->count);
	return changed < 0 ? changed : 0;
}

/* The processes go first, because a rule that none of them can take is refused. */
static int commit_unit(struct change *change, struct failure *failure)
{
	const struct rule *rule = &change->request.rule;
	struct enforcement enforcement = { .scope = rule, .reason = &change->request.reason };
	int err = enforce_all(&enforcement, failure);

	if (err)
		return err;
	if (rule->setting.mode != MTECTL_CHECK_OFF && enforcement.refused && !enforcement.done)
		return fail(failure, -ENOEXEC, "%s", enforcement.first_refusal.text);
	err = status_list(0, rule, &change->result.status, failure);
	if (err)
		return err;
	change->result.unit = rule->pattern;
	return save(change, failure);
}

/* Changes the processes for which the policy in force differs from @change->other. */
static void enforce_difference(void *data)
{
	struct change *change = data;
	struct enforcement enforcement = { &change->other, .reason = &change->request.reason };
	struct failure failure;
	int err = enforce_all(&enforcement, &failure);

	if (err)
		log_error(err, "Running processes may not follow the policy: %s", failure.text);
}

static void commit(void *data)
{
	struct change *change = data;
	struct change_result *result = &change->result;

	if (change->request.kind == CHANGE_UNIT) {
		result->err = commit_unit(change, &result->failure);
		return;
	}
	result->err = save(change, &result->failure);
	if (!result->err)
		enforce_difference(change);
}

static void change_process(void *data)
{
	struct change *change = data;
	const struct change_request *request = &change->request;
	struct change_result *result = &change->result;

	result->err =
		enforce_setting(&change->process, request->disables ? NULL : &request->rule.setting,
				&request->reason, &result->failure);
	if (!result->err)
		result->err =
			status_describe(&change->process, false, &result->status, &result->failure);
}

/* Runs @work in a thread and then @then in the loop. If @work cannot be run, the change fails. */
static void start_step(struct change *change, void (*work)(void *), void (*then)(void *))
{
	struct change_result *result = &change->result;

	if (!result->err)
		result->err =
			fail(&result->failure, -EAGAIN, "mtectld cannot start a thread; try again");
	change->job = (struct job){ JOB_CHANGE, 0, work, then, .data = change };
	if (job_add(change->manager->jobs, &change->job))
		then(change);
}

static void answer(struct change *change)
{
	if (change->request.done)
		TAKE(change->request.done)(&change->result, change->request.data);
}

static void start_first(struct policy_manager *manager);

static void finish(void *data)
{
	__autofree struct change *change = data;
	struct policy_manager *manager = change->manager;

	answer(change);
	sd_json_variant_unref(change->result.status);
	policy_free(&change->other);
	process_close(&change->process);
	STAILQ_REMOVE_HEAD(&manager->changes, link);
	if (!STAILQ_EMPTY(&manager->changes))
		start_first(manager);
}

static void finish_policy_change(void *data)
{
	struct change *change = data;
	const struct change_request *request = &change->request;
	const struct change_result *result = &change->result;

	if (request->kind == CHANGE_RELOAD || request->kind == CHANGE_START)
		change->manager->is_stale = result->err;
	if (result->err && request->kind != CHANGE_UNIT)
		change_log(&request->reason, NULL, 0, "The last good policy stays in force: %s",
			   result->failure.text);
	auto_attach_scan(change->manager->auto_attach);
	finish(change);
}

static int prepare(struct policy_manager *manager, const struct policy *policy,
		   struct failure *failure)
{
	auto_attach_watch(manager->auto_attach, policy);
	return manager->listener.prepare(policy, manager->listener.data, failure);
}

static void settle(void *data)
{
	struct change *change = data;
	struct policy_manager *manager = change->manager;
	struct failure ignored;

	if (change->result.err) {
		active_policy_swap(&change->other);
		prepare(manager, active_policy(), &ignored);
		start_step(change, enforce_difference, finish_policy_change);
		return;
	}
	manager->listener.commit(active_policy(), manager->listener.data);
	finish_policy_change(change);
}

static void adopt(void *data)
{
	struct change *change = data;
	struct change_result *result = &change->result;
	struct failure ignored;

	if (!result->err)
		result->err = prepare(change->manager, &change->other, &result->failure);
	if (result->err) {
		prepare(change->manager, active_policy(), &ignored);
		finish_policy_change(change);
		return;
	}
	active_policy_swap(&change->other);
	if (change->request.kind == CHANGE_START)
		answer(change);
	start_step(change, commit, settle);
}

static void start_first(struct policy_manager *manager)
{
	struct change *change = STAILQ_FIRST(&manager->changes);

	if (change->request.kind == CHANGE_PROCESS)
		start_step(change, change_process, finish);
	else
		start_step(change, plan, adopt);
}

int policy_manager_submit(struct policy_manager *manager, const struct change_request *request,
			  struct failure *failure)
{
	__autofree struct change *change = malloc(sizeof(*change));
	bool is_idle = STAILQ_EMPTY(&manager->changes);
	struct change *queued;

	if (!change)
		return fail(failure, -ENOMEM, "%m");
	*change =
		(struct change){ .manager = manager, .request = *request, .process = PROCESS_NONE };
	/* By the time of its turn, the pid could be another process's. */
	if (request->kind == CHANGE_PROCESS) {
		int err = process_open(request->pid, &change->process, failure);

		if (err)
			return err;
	}
	queued = TAKE(change);
	STAILQ_INSERT_TAIL(&manager->changes, queued, link);
	if (is_idle)
		start_first(manager);
	return 0;
}

static bool is_being_escalated(const struct policy_manager *manager, const struct rule *rule)
{
	for (const struct change *change = STAILQ_FIRST(&manager->changes); change;
	     change = STAILQ_NEXT(change, link))
		if (change->request.kind == CHANGE_ESCALATE &&
		    rule_same_target(&change->request.rule, rule))
			return true;
	return false;
}

void policy_manager_note_fault(struct policy_manager *manager, sd_json_variant *report)
{
	struct subject subject = { json_string(report, "unit"), json_string(report, "exe"),
				   json_string(report, "cgroup") };
	struct change_request request = {
		CHANGE_ESCALATE, .reason = DAEMON_REASON("an asynchronous fault has no address")
	};
	const struct rule *rule = active_policy_match(subject, &request.rule);
	struct failure failure;
	int err;

	if (json_string(report, "address") || rule_setting(rule).mode <= MTECTL_CHECK_SYNC ||
	    is_being_escalated(manager, rule))
		return;
	/* Anyone can run a program, or one of the same name, and the rule is not theirs alone. */
	if (rule->selector == SELECT_EXECUTABLE && json_integer(report, "user") >= SYSTEM_USERS)
		return;
	err = policy_manager_submit(manager, &request, &failure);
	if (err)
		log_error(err, "Cannot move %s to sync mode: %s", rule->pattern, failure.text);
}

void policy_manager_set_modes(struct policy_manager *manager, unsigned int modes)
{
	manager->modes = modes;
}

bool policy_manager_is_stale(const struct policy_manager *manager)
{
	return manager->is_stale;
}

int policy_manager_new(struct job_queues *jobs, struct policy_listener listener,
		       struct policy_manager **manager)
{
	__cleanup(policy_manager_freep) struct policy_manager *made = malloc(sizeof(*made));
	struct policy saved = POLICY_DEFAULT;
	struct failure failure;
	int err;

	if (!made)
		return -ENOMEM;
	*made = (struct policy_manager){ jobs, listener,
					 .changes = STAILQ_HEAD_INITIALIZER(made->changes) };
	err = auto_attach_start(&made->auto_attach);
	if (err)
		return err;

	err = config_read_saved(SAVED_POLICY, &saved, &failure);
	if (err)
		log_error(err, "Cannot restore all of the last policy: %s", failure.text);
	active_policy_swap(&saved);
	listener.prepare(active_policy(), listener.data, &failure);
	listener.commit(active_policy(), listener.data);
	*manager = TAKE(made);
	return 0;
}

void policy_manager_free(struct policy_manager *manager)
{
	int64_t deadline = clock_usec(CLOCK_MONOTONIC) + STOP_USEC;

	if (!manager)
		return;
	while (!STAILQ_EMPTY(&manager->changes) && job_wait(manager->jobs, deadline))
		continue;
	auto_attach_stop(manager->auto_attach);
	/* A job that is still running uses the manager until the daemon exits. */
	if (STAILQ_EMPTY(&manager->changes))
		free(manager);
}
