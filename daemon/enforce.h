/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Brings running processes into line with a policy. */
#ifndef DAEMON_ENFORCE_H
#define DAEMON_ENFORCE_H

#include "journal.h"
#include "module.h"
#include "policy.h"

struct enforcement {
	struct module *module;
	const struct policy *policy;
	/* If set, a process whose rule is the same in both keeps what it has been given by hand. */
	const struct policy *previous;
	/* If set, only the processes that this matches are changed, whether they have a rule or not. */
	const struct rule *scope;
	const struct motive *motive;

	size_t done, refused;
	struct failure refusal; /* the first */
};

int enforce_process(const struct process *process, void *enforcement);
void enforce_all(struct enforcement *enforcement);

/* Enables, or with NULL disables, and logs it. */
int enforce_setting(struct module *module, const struct process *process,
		    const struct setting *setting, const struct motive *motive,
		    struct failure *failure);

/* The strings of a struct subject. */
struct identity {
	char *unit, *exe, *cgroup;
};

/* Empty for init and the daemon itself, which no rule is about. */
struct subject identity_read(const struct process *process, struct identity *identity);
void identity_free(struct identity *identity);

#endif
