// SPDX-License-Identifier: GPL-2.0-or-later
/* Holds the policy in force under a lock. */
#include <pthread.h>

#include "enforce/active_policy.h"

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

bool active_policy_has_rules(void)
{
	bool has_rules;

	pthread_mutex_lock(&mutex);
	has_rules = active.count > 0;
	pthread_mutex_unlock(&mutex);
	return has_rules;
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
