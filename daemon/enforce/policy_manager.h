/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Makes every change to the policy, and those to single processes: one at a time, in order. */
#ifndef ENFORCE_POLICY_MANAGER_H
#define ENFORCE_POLICY_MANAGER_H

#include <systemd/sd-json.h>

#include "base/cleanup.h"
#include "base/job.h"
#include "enforce/change_log.h"
#include "policy/policy.h"

struct policy_manager;

/* For the parts of the daemon that the [Daemon] section is about. Both are called in the loop. */
struct policy_listener {
	/* May refuse @policy. If the change fails later, this is called with the old policy. */
	int (*prepare)(const struct policy *policy, void *data, struct failure *failure);
	/* @policy is in force and saved. */
	void (*commit)(const struct policy *policy, void *data);
	void *data;
};

enum change_kind {
	CHANGE_PROCESS,
	CHANGE_UNIT,
	/* If the files are bad, the policy in force stays. */
	CHANGE_RELOAD,
	/* A reload that is answered once starts are covered, before running processes are visited. */
	CHANGE_START,
	/* Moves a rule to sync mode. */
	CHANGE_ESCALATE,
};

struct change_result {
	int err; /* if this is set, nothing was changed */
	struct failure failure;
	const char *unit;	 /* its own name, if it was given by an alias */
	sd_json_variant *status; /* of the process, or an array for the unit */
};

struct change_request {
	enum change_kind kind;
	struct change_reason reason; /* its text must last until the change has ended */
	pid_t pid;
	bool disables; /* the process; mode off would leave its heap tagging */
	/* The setting, and for a unit its name. Mode off removes the unit's rule. */
	struct rule rule;
	/* Called once, in the loop, unless it is NULL. */
	void (*done)(const struct change_result *result, void *data);
	void *data;
};

/* Puts the saved policy in force, without changing any process. */
int policy_manager_new(struct job_queues *jobs, struct policy_listener listener,
		       struct policy_manager **manager);
/* Finishes the changes that are queued. */
void policy_manager_free(struct policy_manager *manager);
DEFINE_CLEANUP(struct policy_manager *, policy_manager_free)

/* Must precede the first change. @modes has a bit for each enum mtectl_check that the CPU has. */
void policy_manager_set_modes(struct policy_manager *manager, unsigned int modes);
/* Queues a change. If this fails, @request->done is not called. */
int policy_manager_submit(struct policy_manager *manager, const struct change_request *request,
			  struct failure *failure);
/* Moves the rule that covers an asynchronous fault to sync mode. */
void policy_manager_note_fault(struct policy_manager *manager, sd_json_variant *report);
/* Whether the configuration files were refused, and so differ from the policy in force. */
bool policy_manager_is_stale(const struct policy_manager *manager);

#endif
