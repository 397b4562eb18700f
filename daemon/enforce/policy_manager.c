// SPDX-License-Identifier: GPL-2.0-or-later
#include <string.h>

#include "base/host.h"
#include "base/text.h"
#include "enforce/auto_attach.h"
#include "enforce/drop_in.h"
#include "enforce/enforce.h"
#include "enforce/policy_manager.h"
#include "policy/config.h"

#define SAVED_POLICY STATE_DIRECTORY "/policy.conf"

static bool is_commanded(const struct rule *rule)
{
	return !strcmp(rule->origin, ORIGIN_COMMAND);
}

static bool same_target(const struct rule *a, const struct rule *b)
{
	return a->selector == b->selector && !strcmp(a->pattern, b->pattern);
}

static void watch_execs(struct daemon *daemon)
{
	int err = 0;

	if (!daemon->exec_watch && daemon->policy.count)
		err = exec_watch_start(daemon->event, auto_attach_consider, daemon,
				       &daemon->exec_watch);
	if (daemon->exec_watch)
		err = exec_watch_set_policy(daemon->exec_watch, &daemon->policy);
	if (err)
		log_error(err, "Rules will reach new processes only at a reload: %m");
}

/* A unit that cannot take the heap at its start keeps its rule, and is attached to if it can be. */
static int set_drop_in(struct manager *manager, const char *unit, struct setting setting,
		       const struct change_reason *reason, struct failure *failure)
{
	int err = drop_in_check(manager, unit, setting, failure), changed;

	if (err == -ENOEXEC) {
		journal_change(reason, unit, 0, "The heap is not preloaded: %s", failure->text);
		setting = (struct setting){};
	} else if (err) {
		return err;
	}
	changed = drop_in_set(manager, unit, setting, failure);
	if (changed > 0)
		journal_change(reason, unit, 0, "%s will start %s%s", unit,
			       setting.mode ? "in mode " : "unprotected",
			       setting.mode ? setting_words(setting).text : "");
	return changed < 0 ? changed : 0;
}

/* Gives each unit that @named has a rule for the drop-in that @policy calls for. */
static int set_drop_ins(struct manager *manager, const struct policy *named,
			const struct policy *policy, const struct change_reason *reason,
			struct failure *failure)
{
	int err = 0;

	for (size_t i = 0; i < named->count && !err; i++) {
		const char *unit = named->rules[i].pattern;
		const struct rule *rule = policy_unit_rule(policy, unit);

		/* Each unit once: for its last rule, or because it has none left. */
		if (named->rules[i].selector == SELECT_UNIT && (!rule || rule == &named->rules[i]))
			err = set_drop_in(manager, unit, rule_setting(rule), reason, failure);
	}
	return err;
}

static int persist(const struct policy *from, const struct policy *to,
		   const struct change_reason *reason, struct failure *failure)
{
	__cleanup(manager_close) struct manager manager = {};
	int err = set_drop_ins(&manager, from, to, reason, failure);

	err = err ?: set_drop_ins(&manager, to, to, reason, failure);
	err = err ?: manager_reload(&manager, failure);
	err = err ?: config_save(SAVED_POLICY, to, failure);
	if (err > 0)
		journal_change(reason, NULL, 0, "The policy has changed; rules on this host: %zu",
			       to->count);
	return err < 0 ? err : 0;
}

/* On success @next is the policy in force, and holds the one that was. Otherwise nothing changed. */
static int adopt(struct daemon *daemon, struct policy *next, const struct change_reason *reason,
		 struct failure *failure)
{
	struct policy previous = daemon->policy;
	int err = metrics_listen(daemon, &next->metrics, failure);
	struct failure ignored;

	err = err ?: persist(&previous, next, reason, failure);
	if (err) {
		metrics_listen(daemon, &previous.metrics, &ignored);
		persist(next, &previous, reason, &ignored);
		return err;
	}
	daemon->policy = *next;
	*next = previous;
	recorder_set_retention(&daemon->recorder, daemon->policy.retention);
	return 0;
}

static void enforce_change(struct daemon *daemon, const struct policy *previous,
			   const struct change_reason *reason)
{
	auto_attach_revise();
	watch_execs(daemon);
	enforce_all(&(struct enforcement){ daemon->module, &daemon->policy, previous,
					   .reason = reason });
	auto_attach_consider(0, daemon);
}

void policy_manager_restore(struct daemon *daemon)
{
	struct failure failure;
	int err = config_read_saved(SAVED_POLICY, &daemon->policy, &failure);

	recorder_set_retention(&daemon->recorder, daemon->policy.retention);
	if (err)
		log_error(err, "Cannot restore all of the last policy: %s", failure.text);
}

/* Fits a rule from a file to this host. Returns 1 if it applies here. */
static int localise(struct daemon *daemon, struct manager *manager, struct rule *rule,
		    struct failure *failure)
{
	int err;

	if (host_rank(host_identity()) >= rule->share)
		return 0;
	/* A unit may be installed later. */
	err = rule->selector == SELECT_UNIT ? manager_resolve(manager, rule, failure) : 0;
	if (err && err != -ENOENT)
		return err;
	/* One file serves a fleet of different CPUs, and all of them have sync mode. */
	if (!(daemon->modes & 1U << rule->setting.mode))
		rule->setting.mode = MTECTL_CHECK_SYNC;
	for (size_t i = 0; i < daemon->policy.count; i++) {
		const struct rule *old = &daemon->policy.rules[i];

		if (!is_commanded(old) && same_target(old, rule) &&
		    setting_equal(old->setting, rule->setting))
			rule->escalated |= old->escalated;
	}
	return 1;
}

static int read_policy(struct daemon *daemon, struct policy *next, struct failure *failure)
{
	__cleanup(manager_close) struct manager manager = {};
	int err = config_read_all(CONFIG_PATH, next, failure);
	size_t kept = 0;

	for (size_t i = 0; i < next->count && err >= 0; i++) {
		err = localise(daemon, &manager, &next->rules[i], failure);
		if (err > 0)
			next->rules[kept++] = next->rules[i];
	}
	next->count = kept;
	for (size_t i = 0; i < daemon->policy.count && err >= 0; i++)
		if (is_commanded(&daemon->policy.rules[i]))
			err = policy_add(next, &daemon->policy.rules[i], failure);
	return err < 0 ? err : 0;
}

int policy_manager_reload(struct daemon *daemon, const struct change_reason *reason,
			  struct failure *failure)
{
	__cleanup(policy_free) struct policy other = POLICY_DEFAULT;
	int err = read_policy(daemon, &other, failure) ?: adopt(daemon, &other, reason, failure);
	struct failure ignored;

	daemon->policy_is_stale = err;
	if (err) {
		journal_change(reason, NULL, 0, "The last good policy stays in force: %s",
			       failure->text);
		metrics_listen(daemon, &daemon->policy.metrics, &ignored);
	}
	enforce_change(daemon, err ? &daemon->policy : &other, reason);
	return err;
}

/* Copies @policy without the rule that a command made for the unit of @except. */
static int copy_others(const struct policy *policy, const struct rule *except, struct policy *copy,
		       struct failure *failure)
{
	int err = policy_copy(policy, copy, failure);

	copy->count = 0;
	for (size_t i = 0; i < policy->count && !err; i++)
		if (!is_commanded(&policy->rules[i]) || !same_target(&policy->rules[i], except))
			copy->rules[copy->count++] = policy->rules[i];
	return err;
}

static int plan_unit(struct daemon *daemon, struct rule *rule, struct policy *next,
		     struct failure *failure)
{
	__cleanup(manager_close) struct manager manager = {};
	const struct rule *present = policy_unit_rule(&daemon->policy, rule->pattern);
	int err = manager_resolve(&manager, rule, failure);
	bool off = rule->setting.mode == MTECTL_CHECK_OFF;

	/* A unit that has been removed can still lose its rule. */
	if (err && !(err == -ENOENT && off && present))
		return err;
	if (!strcmp(rule->pattern, "mtectld.service") || !strcmp(rule->pattern, "init.scope"))
		return fail(failure, -EINVAL, "%s cannot be protected; choose another unit",
			    rule->pattern);
	present = policy_match(&daemon->policy, (struct subject){ .unit = rule->pattern });
	if (off && present && present->setting.mode &&
	    (!is_commanded(present) || !same_target(present, rule)))
		return fail(failure, -EBUSY,
			    "%s is protected by the rule for %s from %s; change that instead",
			    rule->pattern, present->pattern, present->origin);
	err = drop_in_check(&manager, rule->pattern, rule->setting, failure);
	if (err)
		return err;

	strlcpy(rule->origin, ORIGIN_COMMAND, sizeof(rule->origin));
	err = copy_others(&daemon->policy, rule, next, failure);
	return err || off ? err : policy_add(next, rule, failure);
}

/* The running processes go first: what none of them can take must not be preloaded either. */
int policy_manager_set_unit(struct daemon *daemon, struct rule *rule,
			    const struct change_reason *reason, struct failure *failure)
{
	__cleanup(policy_free) struct policy other = {};
	struct enforcement run = { daemon->module, &other, .scope = rule, .reason = reason };
	int err = plan_unit(daemon, rule, &other, failure);

	if (err)
		return err;
	auto_attach_revise();
	enforce_all(&run);
	if (rule->setting.mode != MTECTL_CHECK_OFF && run.refused && !run.done)
		return fail(failure, -ENOEXEC, "%s", run.refusal.text);
	err = adopt(daemon, &other, reason, failure);
	enforce_change(daemon, err ? &other : &daemon->policy, reason);
	/* A daemon that was killed may have left a drop-in that no rule accounts for. */
	if (!err && rule->setting.mode == MTECTL_CHECK_OFF)
		err = persist(&(struct policy){ .rules = rule, .count = 1 }, &daemon->policy,
			      reason, failure);
	return err;
}

void policy_manager_note_fault(struct daemon *daemon, sd_json_variant *report)
{
	struct subject subject = { json_string(report, "unit"), json_string(report, "exe"),
				   json_string(report, "cgroup") };
	const struct rule *rule = policy_match(&daemon->policy, subject);
	__cleanup(policy_free) struct policy other = {};
	struct change_reason reason = { "mtectld", "an asynchronous fault has no address" };
	struct failure failure;
	int err;

	if (json_string(report, "address") || rule_setting(rule).mode <= MTECTL_CHECK_SYNC)
		return;
	/* Anyone can run a program, or one of the same name, and the rule is not theirs alone. */
	if (rule->selector == SELECT_EXECUTABLE && json_integer(report, "user") >= SYSTEM_USERS)
		return;
	err = policy_copy(&daemon->policy, &other, &failure);
	if (!err && other.rules) {
		other.rules[rule - daemon->policy.rules].escalated = true;
		err = adopt(daemon, &other, &reason, &failure);
	}
	if (err)
		journal_change(&reason, subject.unit, 0, "Cannot move to sync mode: %s",
			       failure.text);
	else
		auto_attach_apply_rule(daemon, policy_match(&daemon->policy, subject), reason.why);
}
