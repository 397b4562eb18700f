/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Brings running processes into line with a policy. */
#ifndef ENFORCE_ENFORCE_H
#define ENFORCE_ENFORCE_H

#include "export/journal.h"
#include "kernel/module.h"
#include "policy/policy.h"

struct enforcement {
	struct module *module;
	const struct policy *policy;
	/* Without a scope, only the processes whose setting differs from this one's are changed. */
	const struct policy *previous;
	/* If set, only the processes that this matches are changed, whether they have a rule or not. */
	const struct rule *scope;
	const struct change_reason *reason;

	size_t done, refused;
	struct failure refusal; /* the first */
};

void enforce_all(struct enforcement *enforcement);

/* These two need a claim on the process. @rule is NULL if none applies. */
int enforce_rule(struct module *module, const struct process *process, const struct rule *rule,
		 bool only_if_untouched, const struct change_reason *cause,
		 struct failure *failure);
/* Enables, or with NULL disables, and logs it. */
int enforce_setting(const struct process *process, const struct setting *setting,
		    const struct change_reason *reason, struct failure *failure);

/* The strings of a struct subject. */
struct identity {
	char *unit, *exe, *cgroup;
};

/* Empty for init and the daemon itself, which no rule is about. */
struct subject identity_read(const struct process *process, struct identity *identity);
void identity_free(struct identity *identity);

#endif
