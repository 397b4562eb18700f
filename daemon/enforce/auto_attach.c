// SPDX-License-Identifier: GPL-2.0-or-later
/* Attaches in one queue for each user, so that a user's processes delay only that user's. */
#include "base/cleanup.h"
#include "enforce/active_policy.h"
#include "enforce/auto_attach.h"
#include "enforce/enforce.h"
#include "kernel/exec_watch.h"
#include "process/identity.h"

#define MAX_QUEUED_OF_USER 32768

struct auto_attach {
	sd_event *event;
	struct job_queues *jobs;
	struct exec_watch *watch;
};

struct attach_job {
	struct job job;
	pid_t pid;
	uint64_t inode;
	const char *why;
};

static void run_attach(void *data)
{
	__cleanup(process_close) struct process process = PROCESS_NONE;
	const struct attach_job *attach = data;

	if (!process_reopen(attach->pid, attach->inode, &process))
		enforce_on_new(&process, attach->why);
}

static void consider(struct auto_attach *auto_attach, const struct process *process,
		     const char *why)
{
	__cleanup(identity_free) struct identity identity = {};
	struct attach_job *attach;
	struct rule rule;
	uid_t user;

	if (!active_policy_match(identity_read(process, &identity), &rule))
		return;
	user = process_user(process);
	if (job_count(auto_attach->jobs, JOB_ATTACH, user) >= MAX_QUEUED_OF_USER)
		return;
	attach = malloc(sizeof(*attach));
	if (!attach)
		return;
	*attach = (struct attach_job){ { JOB_ATTACH, user, run_attach, free, .data = attach },
				       process->pid,
				       process->inode,
				       why };
	if (job_add(auto_attach->jobs, &attach->job))
		free(attach);
}

static int consider_running(const struct process *process, void *auto_attach)
{
	consider(auto_attach, process, "it was found running");
	return 0;
}

void auto_attach_scan(struct auto_attach *auto_attach)
{
	if (active_policy_has_rules())
		process_for_each(consider_running, auto_attach);
}

static void on_exec(pid_t pid, void *auto_attach)
{
	__cleanup(process_close) struct process process = PROCESS_NONE;
	struct failure ignored;

	if (!pid)
		auto_attach_scan(auto_attach);
	else if (!process_open(pid, &process, &ignored))
		consider(auto_attach, &process, "the process started");
}

void auto_attach_watch(struct auto_attach *auto_attach, const struct policy *policy)
{
	int err = 0;

	if (!auto_attach->watch && policy->count)
		err = exec_watch_start(auto_attach->event, on_exec, auto_attach,
				       &auto_attach->watch);
	if (auto_attach->watch)
		err = exec_watch_set_policy(auto_attach->watch, policy);
	if (err)
		log_error(err, "Rules will reach new processes only at a reload: %m");
}

int auto_attach_new(sd_event *event, struct job_queues *jobs, struct auto_attach **auto_attach)
{
	*auto_attach = malloc(sizeof(**auto_attach));
	if (!*auto_attach)
		return -ENOMEM;
	**auto_attach = (struct auto_attach){ .event = event, .jobs = jobs };
	return 0;
}

void auto_attach_free(struct auto_attach *auto_attach)
{
	if (auto_attach)
		exec_watch_stop(auto_attach->watch);
	free(auto_attach);
}
