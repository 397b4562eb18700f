// SPDX-License-Identifier: GPL-2.0-or-later
#include <fcntl.h>

#include "base/timestamp.h"
#include "fault/examine.h"
#include "kernel/module.h"
#include "kernel/record_names.h"
#include "process/worker.h"

static void diagnose_in_worker(const struct target *target, const void *fault, void *diagnosis)
{
	diagnose(target, fault, diagnosis);
}

WORKER_JOB(diagnose_job, .run = diagnose_in_worker);

static void examine_held(struct evidence *evidence, struct target *target)
{
	__cleanup(process_close) struct process process = PROCESS_NONE;
	__cleanup(module_disconnectp) struct module *module = NULL;
	const struct fault_record *record = &evidence->record;
	int64_t age = clock_usec(CLOCK_BOOTTIME) - (int64_t)(record->boot_ns / 1000);
	struct diagnosis diagnosis;
	int err;

	/* By now the number of its hold may be another's. */
	if (age > MTECTL_HOLD_TIMEOUT_MS * 1000LL || module_connect(&module))
		return;
	err = process_reopen((pid_t)record->pid, record->fault.pid_inode, &process);
	if (!err)
		err = target_open(&process, O_RDONLY, target);
	if (!err)
		err = target_open_objects(target, &process);
	if (!err)
		err = worker_call(&diagnose_job, target, &record->fault, sizeof(record->fault),
				  &diagnosis, sizeof(diagnosis));

	/* If the hold had run out, the process has moved on and would mislead. */
	if (module_release(module, record->fault.hold))
		target_close(target);
	else if (!err)
		evidence->diagnosis = diagnosis;
	closep(&target->memory);
}

void examine(struct evidence *evidence, struct target *target)
{
	examine_held(evidence, target);
	if (!target->maps.count)
		record_target(&evidence->record, target);
}
