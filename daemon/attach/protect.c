// SPDX-License-Identifier: GPL-2.0-or-later
/* Decides what enabling and disabling mean for a given process. */
#include <fcntl.h>

#include "attach/attach.h"
#include "attach/find_hooks.h"
#include "attach/protect.h"
#include "attach/protection.h"
#include "kernel/sandbox.h"
#include "process/timed_call.h"

struct change {
	bool enables;
	struct setting setting;
};

static uint32_t heap_options_for(struct setting setting)
{
	return HEAP_ENABLED | (setting.mode != MTECTL_CHECK_OFF ? HEAP_CHECKS : 0) |
	       (setting.stacks ? HEAP_STACKS : 0) | (setting.audit ? HEAP_AUDIT : 0) |
	       (setting.force ? HEAP_FORCED : 0);
}

/* The heap changes first, so that it never kills for an error that the mode forgives. */
static int switch_over(struct module *module, const struct process *process,
		       const struct inspection *inspection, struct mtectl_setting setting,
		       uint32_t heap_options, struct failure *failure)
{
	bool ours = inspection->protection.heap == HEAP_KIND_OURS;
	int err;

	if (ours && !remote_heap_switch(&inspection->target, &inspection->heap, heap_options))
		return fail(failure, -ESRCH, "process %d has exited or run another program",
			    process->pid);
	err = module_set(module, process, setting, failure);
	if (err && ours)
		remote_heap_switch(&inspection->target, &inspection->heap,
				   inspection->protection.heap_options);
	return err;
}

static int check_sandbox(const struct process *process, struct sandbox *sandbox,
			 struct failure *failure)
{
	int err = sandbox_read(process, sandbox);

	if (err)
		return fail(failure, err,
			    "cannot read the seccomp filters of process %d: %m; "
			    "start it with 'mtectl run' instead",
			    process->pid);
	if (sandbox->obstacles[HEAP_TO_RUN])
		return fail(failure, -EPERM,
			    "the seccomp filter of process %d forbids %s(), which the "
			    "heap needs; allow it and restart the process",
			    process->pid, sandbox->obstacles[HEAP_TO_RUN]);
	return 0;
}

static int enable(struct module *module, const struct process *process,
		  const struct inspection *inspection, struct setting setting,
		  struct failure *failure)
{
	struct mtectl_setting mode = { setting.mode, setting.audit ? MTECTL_SET_AUDIT : 0 };
	const struct protection *now = &inspection->protection;
	struct sandbox sandbox = {};
	int err = 0;

	if (protection_obstacle(now))
		return fail(failure, -ENOEXEC, "cannot protect process %d: %s%s", process->pid,
			    protection_obstacle(now),
			    now->heap_veto >= HEAP_VETO_COMPONENT ?
				    "; restart it with --force to override this" :
				    "");
	if (now->heap == HEAP_KIND_NONE && now->state.flags & MTECTL_STATE_TRACED)
		return fail(failure, -EBUSY,
			    "process %d is being debugged; detach the debugger first",
			    process->pid);

	/* A heap that is running already has shown that it can. */
	if (now->heap != HEAP_KIND_OWN && !(now->heap_options & HEAP_ENABLED))
		err = check_sandbox(process, &sandbox, failure);
	if (!err && now->heap == HEAP_KIND_OURS && !(now->heap_options & HEAP_ENABLED) &&
	    !setting.force)
		err = survey_components(process, failure);
	if (err)
		return err;
	if (now->heap == HEAP_KIND_NONE)
		return attach_heap(module, process, mode, heap_options_for(setting),
				   !sandbox.obstacles[HEAP_TO_EXAMINE], failure);
	return switch_over(module, process, inspection, mode, heap_options_for(setting), failure);
}

static int disable(struct module *module, const struct process *process,
		   const struct inspection *inspection, struct failure *failure)
{
	const struct mtectl_state *state = &inspection->protection.state;

	/* Such a heap would go on killing for what it finds, by an instruction of its own. */
	if (inspection->protection.heap == HEAP_KIND_OTHER_VERSION)
		return fail(failure, -ENOEXEC, "cannot change process %d: %s", process->pid,
			    protection_obstacle(&inspection->protection));
	if (state->mode == MTECTL_CHECK_OFF &&
	    !(state->flags & (MTECTL_STATE_TAGGED_ADDR | MTECTL_STATE_MIXED)))
		return 0;
	return switch_over(module, process, inspection, (struct mtectl_setting){}, 0, failure);
}

/* It has a connection of its own, because it may be left behind. */
static int make_change(struct timed_call *call, const struct process *process, void *data,
		       struct failure *failure)
{
	__cleanup(inspection_close) struct inspection inspection = INSPECTION_NONE;
	__cleanup(module_disconnectp) struct module *module = NULL;
	const struct change *change = data;
	int err = module_connect(&module);

	if (err)
		return fail(failure, err, "cannot reach the kernel module: %m; try again");
	err = module_get(module, process, &inspection.protection.state, failure) ?:
		      inspection_open(process, O_RDWR, &inspection, failure);
	if (err || !timed_call_commit(call))
		return err;
	return change->enables ? enable(module, process, &inspection, change->setting, failure) :
				 disable(module, process, &inspection, failure);
}

int protect_change(const struct process *process, const struct setting *setting,
		   struct failure *failure)
{
	struct change change = { setting, setting ? *setting : (struct setting){} };

	return timed_call_run(process, make_change, &change, sizeof(change), failure);
}
