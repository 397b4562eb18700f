// SPDX-License-Identifier: GPL-2.0-or-later
/* Reads a held process. It is frozen meanwhile and others wait their turn, so this does little. */
#include <fcntl.h>

#include "fault/examine.h"
#include "fault/stacks.h"

static void diagnose_in_worker(const struct target *target, const void *fault, void *diagnosis)
{
	diagnose(target, fault, diagnosis);
}

WORKER_JOB(diagnose_job, .run = diagnose_in_worker);

static int ask_worker(struct examiner *examiner, const struct target *target,
		      const struct mtectl_fault *fault, struct diagnosis *diagnosis)
{
	bool is_reused;
	int err;

	/* A user's process must not meet a worker that reads the same user's setuid programs. */
	if (examiner->owner != fault->owner)
		worker_stop(&examiner->worker);
	examiner->owner = fault->owner;

	/* A worker that was kept may have been killed since, so a new one gets a second try. */
	do {
		is_reused = examiner->worker.pid;
		err = worker_run(&examiner->worker, &diagnose_job, target, fault, sizeof(*fault),
				 diagnosis, sizeof(*diagnosis));
	} while (err == -EBADMSG && is_reused);
	return err;
}

static int read_process(struct examiner *examiner, struct evidence *evidence, struct target *target)
{
	__cleanup(process_close) struct process process = PROCESS_NONE;
	const struct fault_record *record = &evidence->record;
	uint64_t addresses[STACK_ADDRESSES];
	struct diagnosis diagnosis;
	int err = process_reopen((pid_t)record->pid, record->fault.pid_inode, &process);

	if (err)
		return err;
	err = target_open(&process, O_RDONLY, target);
	if (err)
		return err;
	/* Without a diagnosis, the stack of the fault is still worth its files. */
	if (!ask_worker(examiner, target, &record->fault, &diagnosis))
		evidence->notes.diagnosis = diagnosis;
	closep(&target->memory);
	stacks_list_addresses(evidence, addresses);
	return target_open_objects_at(target, &process, addresses, STACK_ADDRESSES);
}

void examine(struct examiner *examiner, struct evidence *evidence, struct target *target)
{
	struct diagnosis before = evidence->notes.diagnosis;
	int err;

	if (!examiner->module && module_connect(&examiner->module))
		return;
	err = read_process(examiner, evidence, target);

	/* If the hold had run out, the process has moved on, and what was read would mislead. */
	if (module_release(examiner->module, evidence->record.fault.hold) || err) {
		target_close(target);
		evidence->notes.diagnosis = before;
	}
}

void examiner_close(struct examiner *examiner)
{
	worker_stop(&examiner->worker);
	module_disconnect(TAKE(examiner->module));
}
