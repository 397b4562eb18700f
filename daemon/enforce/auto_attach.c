// SPDX-License-Identifier: GPL-2.0-or-later
#include "enforce/auto_attach.h"
#include "enforce/enforce.h"
#include "process/process_lock.h"

#define MAX_WAITING_OF_USER 32768

struct terms {
	const char *why;
	bool only_if_untouched;
};

struct scan {
	struct daemon *daemon;
	const struct rule *rule; /* NULL for any */
	struct terms terms;
};

struct admission {
	struct job job;
	struct daemon *daemon;
	pid_t pid;
	uint64_t inode;
	struct rule rule;
	struct terms terms;
	bool is_outdated;
	unsigned int revision;
};

static unsigned int revision;

void auto_attach_revise(void)
{
	__atomic_fetch_add(&revision, 1, __ATOMIC_SEQ_CST);
}

static void admit(void *data)
{
	__cleanup(process_close) struct process process = PROCESS_NONE;
	__cleanup(module_disconnectp) struct module *module = NULL;
	__cleanup(process_unlock) struct process_lock lock = {};
	struct admission *admission = data;
	struct change_reason reason = { "mtectld", admission->terms.why };
	struct failure logged;

	if (process_reopen(admission->pid, admission->inode, &process) || module_connect(&module))
		return;
	process_lock(&lock, &process);
	admission->is_outdated =
		admission->revision != __atomic_load_n(&revision, __ATOMIC_SEQ_CST);
	if (!admission->is_outdated)
		enforce_rule(module, &process, &admission->rule, admission->terms.only_if_untouched,
			     &reason, &logged);
}

static void consider_pid(struct daemon *daemon, pid_t pid, struct terms terms);

static void on_done(void *data)
{
	__autofree struct admission *admission = data;

	if (admission->is_outdated)
		consider_pid(admission->daemon, admission->pid, admission->terms);
}

static int consider(const struct process *process, void *data)
{
	__cleanup(identity_free) struct identity identity = {};
	const struct scan *scan = data;
	struct daemon *daemon = scan->daemon;
	const struct rule *rule = policy_match(&daemon->policy, identity_read(process, &identity));
	struct admission *admission;
	uid_t user;

	if (!rule || (scan->rule && rule != scan->rule))
		return 0;
	user = process_user(process);
	if (job_count(daemon->jobs, JOB_ATTACH, user) >= MAX_WAITING_OF_USER)
		return 0;
	admission = malloc(sizeof(*admission));
	if (!admission)
		return -ENOMEM;
	*admission = (struct admission){
		.job = { JOB_ATTACH, user, admit, on_done, .data = admission },
		.daemon = daemon,
		.pid = process->pid,
		.inode = process->inode,
		.rule = *rule,
		.terms = scan->terms,
		.revision = revision,
	};
	if (job_add(daemon->jobs, &admission->job))
		free(admission);
	return 0;
}

static void consider_pid(struct daemon *daemon, pid_t pid, struct terms terms)
{
	__cleanup(process_close) struct process process = PROCESS_NONE;
	struct failure ignored;

	if (!process_open(pid, &process, &ignored))
		consider(&process, &(struct scan){ daemon, NULL, terms });
}

void auto_attach_consider(pid_t pid, void *data)
{
	struct daemon *daemon = data;

	if (pid)
		consider_pid(daemon, pid, (struct terms){ "the process started", false });
	else if (daemon->policy.count)
		process_for_each(consider,
				 &(struct scan){ daemon, NULL, { "it was found running", true } });
}

void auto_attach_apply_rule(struct daemon *daemon, const struct rule *rule, const char *why)
{
	auto_attach_revise();
	process_for_each(consider, &(struct scan){ daemon, rule, { why, false } });
}
