// SPDX-License-Identifier: GPL-2.0-or-later
/* Holds the policy in force under a lock. */
#include <pthread.h>

#include "enforce/active_policy.h"
#include "process/identity.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct policy active;

const struct rule *active_policy_match(struct subject subject, struct rule *copy)
{
	const struct rule *rule;

	pthread_mutex_lock(&mutex);
	rule = policy_match(&active, subject);
	if (rule)
		*copy = *rule;
	pthread_mutex_unlock(&mutex);
	return rule ? copy : NULL;
}

static bool has_rules(void)
{
	size_t count;

	pthread_mutex_lock(&mutex);
	count = active.count;
	pthread_mutex_unlock(&mutex);
	return count > 0;
}

bool active_policy_covers(const struct process *process)
{
	__cleanup(identity_free) struct identity identity = {};
	struct rule rule;

	return has_rules() &&
	       rule_setting(active_policy_match(identity_read(process, &identity), &rule)).mode !=
		       MTECTL_CHECK_OFF;
}

const struct policy *active_policy(void)
{
	return &active;
}

void active_policy_swap(struct policy *other)
{
	struct policy next = *other;

	pthread_mutex_lock(&mutex);
	*other = active;
	active = next;
	pthread_mutex_unlock(&mutex);
}
