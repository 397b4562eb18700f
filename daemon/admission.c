// SPDX-License-Identifier: GPL-2.0-or-later
#include "admission.h"
#include "claim.h"
#include "enforce.h"

#define MAX_WAITING_OF_USER 32768

struct admission {
	struct errand errand;
	struct daemon *daemon;
	pid_t pid;
	uint64_t inode;
	struct rule rule;
	bool only_if_untouched, is_outdated;
	unsigned int revision;
};

static unsigned int revision;

void admission_revise(void)
{
	__atomic_fetch_add(&revision, 1, __ATOMIC_SEQ_CST);
}

static void admit(void *data)
{
	__cleanup(process_close) struct process process = PROCESS_NONE;
	__cleanup(module_disconnectp) struct module *module = NULL;
	__cleanup(claim_drop) struct claim claim = {};
	struct admission *admission = data;
	struct motive motive = { "mtectld", admission->only_if_untouched ?
						    "the process was found running" :
						    "the process started" };
	struct failure logged;

	if (process_reopen(admission->pid, admission->inode, &process) || module_connect(&module))
		return;
	claim_take(&claim, &process);
	admission->is_outdated =
		admission->revision != __atomic_load_n(&revision, __ATOMIC_SEQ_CST);
	if (!admission->is_outdated)
		enforce_rule(module, &process, &admission->rule, admission->only_if_untouched,
			     &motive, &logged);
}

static void consider_pid(struct daemon *daemon, pid_t pid, bool only_if_untouched);

static void on_done(void *data)
{
	__autofree struct admission *admission = data;

	if (admission->is_outdated)
		consider_pid(admission->daemon, admission->pid, admission->only_if_untouched);
}

static void consider(struct daemon *daemon, const struct process *process, bool only_if_untouched)
{
	__cleanup(identity_free) struct identity identity = {};
	const struct rule *rule = policy_match(&daemon->policy, identity_read(process, &identity));
	uid_t user = rule ? process_user(process) : 0;
	struct admission *admission;

	if (!rule || errands_count(daemon->errands, ERRAND_ATTACH, user) >= MAX_WAITING_OF_USER)
		return;
	admission = malloc(sizeof(*admission));
	if (!admission)
		return;
	*admission = (struct admission){
		.errand = { ERRAND_ATTACH, user, admit, on_done, .data = admission },
		.daemon = daemon,
		.pid = process->pid,
		.inode = process->inode,
		.rule = *rule,
		.only_if_untouched = only_if_untouched,
		.revision = revision,
	};
	if (errands_add(daemon->errands, &admission->errand))
		free(admission);
}

static void consider_pid(struct daemon *daemon, pid_t pid, bool only_if_untouched)
{
	__cleanup(process_close) struct process process = PROCESS_NONE;
	struct failure ignored;

	if (!process_open(pid, &process, &ignored))
		consider(daemon, &process, only_if_untouched);
}

static int consider_running(const struct process *process, void *daemon)
{
	consider(daemon, process, true);
	return 0;
}

void admission_consider(pid_t pid, void *daemon)
{
	if (pid)
		consider_pid(daemon, pid, false);
	else if (((struct daemon *)daemon)->policy.count)
		process_for_each(consider_running, daemon);
}
