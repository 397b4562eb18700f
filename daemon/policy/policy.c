// SPDX-License-Identifier: GPL-2.0-or-later
/* Matches processes against rules, and derives one policy from another. */
#include <string.h>

#include "policy/policy.h"

int policy_add(struct policy *policy, const struct rule *rule, struct failure *failure)
{
	struct rule *rules;

	if (policy->count == MAX_RULES)
		return fail(failure, -E2BIG,
			    "there are more than %d rules; use fewer, by CGroup=", MAX_RULES);
	rules = reallocarray(policy->rules, policy->count + 1, sizeof(*rules));
	if (!rules)
		return fail(failure, -ENOMEM, "%m");
	policy->rules = rules;
	rules[policy->count++] = *rule;
	return 0;
}

int policy_copy(const struct policy *policy, struct policy *copy, struct failure *failure)
{
	int err = 0;

	*copy = (struct policy){ .retention = policy->retention, .metrics = policy->metrics };
	for (size_t i = 0; i < policy->count && !err; i++)
		err = policy_add(copy, &policy->rules[i], failure);
	return err;
}

void policy_free(struct policy *policy)
{
	free(TAKE(policy->rules));
	policy->count = 0;
}

/* A template, such as "db@.service", stands for all of its instances. */
static bool unit_matches(const char *pattern, const char *unit)
{
	const char *at = strstr(pattern, "@.");

	if (!at)
		return !strcmp(pattern, unit);
	return !strncmp(pattern, unit, at + 1 - pattern) &&
	       !strcmp(at + 1, strrchr(unit, '.') ?: "");
}

/* What follows @prefix in @text, or NULL. */
static const char *after(const char *text, const char *prefix)
{
	if (!text || !*prefix || strncmp(text, prefix, strlen(prefix)) != 0)
		return NULL;
	return text + strlen(prefix);
}

/* A program that has been upgraded runs on from a deleted file. */
static bool exe_matches(const char *path, const char *exe)
{
	const char *rest = after(exe, path);

	return rest && (!*rest || !strcmp(rest, " (deleted)"));
}

bool rule_matches(const struct rule *rule, struct subject subject)
{
	const char *rest;

	switch (rule->selector) {
	case SELECT_UNIT:
		return subject.unit && unit_matches(rule->pattern, subject.unit);
	case SELECT_EXECUTABLE:
		return exe_matches(rule->pattern, subject.exe) ||
		       exe_matches(rule->alias, subject.exe);
	default:
		rest = after(subject.cgroup, rule->pattern);
		return rest && (!*rest || *rest == '/');
	}
}

const struct rule *policy_match(const struct policy *policy, struct subject subject)
{
	for (size_t i = policy->count; i--;)
		if (rule_matches(&policy->rules[i], subject))
			return &policy->rules[i];
	return NULL;
}

const struct rule *policy_unit_rule(const struct policy *policy, const char *unit)
{
	for (size_t i = policy->count; i--;)
		if (policy->rules[i].selector == SELECT_UNIT &&
		    !strcmp(policy->rules[i].pattern, unit))
			return &policy->rules[i];
	return NULL;
}

static bool is_commanded(const struct rule *rule)
{
	return !strcmp(rule->origin, ORIGIN_COMMAND);
}

bool rule_same_target(const struct rule *a, const struct rule *b)
{
	return a->selector == b->selector && !strcmp(a->pattern, b->pattern);
}

void policy_fit_to_host(struct policy *policy, unsigned int rank, unsigned int modes)
{
	size_t kept = 0;

	for (size_t i = 0; i < policy->count; i++) {
		struct rule rule = policy->rules[i];

		/* One file serves a fleet of different CPUs, and all of them have sync mode. */
		if (!(modes & 1U << rule.setting.mode))
			rule.setting.mode = MTECTL_CHECK_SYNC;
		if (rank < rule.share)
			policy->rules[kept++] = rule;
	}
	policy->count = kept;
}

void policy_escalate(struct policy *policy, const struct rule *rule)
{
	for (size_t i = 0; i < policy->count; i++)
		if (rule_same_target(&policy->rules[i], rule) &&
		    is_commanded(&policy->rules[i]) == is_commanded(rule) &&
		    setting_equal(policy->rules[i].setting, rule->setting))
			policy->rules[i].escalated = true;
}

int policy_inherit(struct policy *policy, const struct policy *previous, struct failure *failure)
{
	int err = 0;

	for (size_t i = 0; i < previous->count && !err; i++) {
		const struct rule *rule = &previous->rules[i];

		if (is_commanded(rule))
			err = policy_add(policy, rule, failure);
		else if (rule->escalated)
			policy_escalate(policy, rule);
	}
	return err;
}

/* Whether @rule is what an earlier command made for the unit of @command. */
static bool is_replaced_by(const struct rule *rule, const struct rule *command)
{
	return is_commanded(rule) && rule_same_target(rule, command);
}

int policy_with_unit(const struct policy *policy, const struct rule *rule, struct policy *next,
		     struct failure *failure)
{
	const struct rule *present =
		policy_match(policy, (struct subject){ .unit = rule->pattern });
	bool removes = rule->setting.mode == MTECTL_CHECK_OFF;
	struct rule added = *rule;
	int err = 0;

	if (!strcmp(rule->pattern, "mtectld.service") || !strcmp(rule->pattern, "init.scope"))
		return fail(failure, -EINVAL, "%s cannot be protected; choose another unit",
			    rule->pattern);
	if (removes && present && present->setting.mode && !is_replaced_by(present, rule))
		return fail(failure, -EBUSY,
			    "%s is protected by the rule for %s from %s; change that instead",
			    rule->pattern, present->pattern, present->origin);

	*next = (struct policy){ .retention = policy->retention, .metrics = policy->metrics };
	for (size_t i = 0; i < policy->count && !err; i++)
		if (!is_replaced_by(&policy->rules[i], rule))
			err = policy_add(next, &policy->rules[i], failure);
	if (err || removes)
		return err;
	strlcpy(added.origin, ORIGIN_COMMAND, sizeof(added.origin));
	return policy_add(next, &added, failure);
}

struct setting rule_setting(const struct rule *rule)
{
	struct setting setting = {};

	if (rule && rule->setting.mode != MTECTL_CHECK_OFF)
		setting = rule->setting;
	if (rule && rule->escalated)
		setting.mode = MTECTL_CHECK_SYNC;
	return setting;
}

static bool has_type(const char *name, const char *const *types)
{
	for (; *types; types++)
		if (!strcmp(strrchr(name, '.') ?: "", *types))
			return true;
	return false;
}

int rule_set_unit(struct rule *rule, const char *name, struct failure *failure)
{
	static const char allowed[] =
		"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789:-_.\\@";
	static const char *const usable[] = { ".service", ".scope", NULL };
	static const char *const others[] = { ".slice", ".socket", ".target", ".timer",
					      ".mount", ".path",   NULL };
	const char *suffix = has_type(name, usable) ? "" : ".service";

	if (!*name || strchr(".@", *name) || name[strspn(name, allowed)] ||
	    strlen(name) + strlen(suffix) > PATTERN_MAX)
		return fail(failure, -EINVAL,
			    "'%.200s' is not a unit's name; give one such as redis-server.service",
			    name);
	if (has_type(name, others))
		return fail(failure, -EINVAL,
			    "%s is not a service or scope; name one, or use a CGroup= rule", name);
	rule->selector = SELECT_UNIT;
	snprintf(rule->pattern, sizeof(rule->pattern), "%s%s", name, suffix);
	return 0;
}

unsigned int host_rank(sd_id128_t identity)
{
	uint32_t number = 0;

	for (size_t i = 0; i < sizeof(number); i++)
		number = number << 8 | identity.bytes[i];
	return number % ALL_HOSTS;
}
