// SPDX-License-Identifier: GPL-2.0-or-later
/* Decides what enabling and disabling mean for a given process. */
#include <fcntl.h>

#include "attach.h"
#include "cleanup.h"
#include "heap/components.h"
#include "protect.h"
#include "remote_heap.h"
#include "sandbox.h"
#include "survey.h"

struct inspection {
	struct protection protection;
	struct target target;
	struct remote_heap heap;
};

static void inspection_close(struct inspection *inspection)
{
	target_close(&inspection->target);
}

static int inspect(struct module *module, const struct process *process, int access,
		   struct inspection *inspection, struct failure *failure)
{
	struct protection *protection = &inspection->protection;
	int err = module_get(module, process, &protection->state, failure);

	if (err)
		return err;
	err = target_open(process, access, &inspection->target);
	if (err)
		return fail(failure, err, "cannot open the memory of process %d: %m", process->pid);

	err = remote_heap_find(&inspection->target, &inspection->heap);
	if (!err) {
		const struct heap_control *control = &inspection->heap.control;

		protection->heap = HEAP_KIND_OURS;
		protection->heap_options = control->mode.options;
		protection->heap_veto = control->veto;
		protection->heap_shape = (struct heap_shape){ control->origin, control->high,
							      control->carvable_bytes };
	} else if (err == -EPROTO) {
		protection->heap = HEAP_KIND_OTHER_VERSION;
	} else if (protection->state.tagged_size &&
		   protection->state.flags & MTECTL_STATE_TAGGED_ADDR) {
		protection->heap = HEAP_KIND_OWN;
	}
	return 0;
}

int protection_read(struct module *module, const struct process *process,
		    struct protection *protection, struct failure *failure)
{
	__cleanup(inspection_close) struct inspection inspection = { .target = TARGET_NONE };
	int err = inspect(module, process, O_RDONLY, &inspection, failure);

	if (!err)
		*protection = inspection.protection;
	return err;
}

/* Why the heap that is in the process cannot be turned on, or NULL. */
static const char *heap_obstacle(const struct protection *protection)
{
	if (protection->heap == HEAP_KIND_OTHER_VERSION)
		return "it has the heap of another mtectl version; restart it";
	if (protection->heap_veto >= HEAP_VETO_COMPONENT)
		return component_objection(protection->heap_veto - HEAP_VETO_COMPONENT);
	switch (protection->heap_veto) {
	case HEAP_NO_VETO:
		return NULL;
	case HEAP_VETO_BYPASSED:
		return "it has an allocator built in; link it with glibc's malloc or a shared jemalloc";
	case HEAP_VETO_DISCARDED:
		return "it is a forked child that has discarded tagged memory; protect its parent";
	default:
		return "its heap could not start; see its standard error and limits, and restart it";
	}
}

const char *protection_gap(const struct protection *protection)
{
	if (heap_obstacle(protection))
		return heap_obstacle(protection);
	if (protection->state.flags & MTECTL_STATE_MIXED)
		return "its threads are in different modes";
	if (protection->state.mode == MTECTL_CHECK_OFF)
		return "checks are off";
	if (protection->heap == HEAP_KIND_NONE)
		return "nothing tags its memory";
	if (protection->heap == HEAP_KIND_OURS && !(protection->heap_options & HEAP_ENABLED))
		return "its tagging heap is disabled";
	return NULL;
}

static uint32_t heap_options_for(struct setting setting)
{
	return HEAP_ENABLED | (setting.mode != MTECTL_CHECK_OFF ? HEAP_CHECKS : 0) |
	       (setting.stacks ? HEAP_STACKS : 0) | (setting.audit ? HEAP_AUDIT : 0);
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

int protect_enable(struct module *module, const struct process *process, struct setting setting,
		   struct failure *failure)
{
	__cleanup(inspection_close) struct inspection inspection = { .target = TARGET_NONE };
	struct mtectl_setting mode = { setting.mode, setting.audit ? MTECTL_SET_AUDIT : 0 };
	const struct protection *now = &inspection.protection;
	int err = inspect(module, process, O_RDWR, &inspection, failure);

	if (err)
		return err;
	if (heap_obstacle(now))
		return fail(failure, -ENOEXEC, "cannot protect process %d: %s%s", process->pid,
			    heap_obstacle(now),
			    now->heap_veto >= HEAP_VETO_COMPONENT ?
				    "; restart it with --force to override this" :
				    "");
	if (now->heap == HEAP_KIND_NONE && now->state.flags & MTECTL_STATE_TRACED)
		return fail(failure, -EBUSY,
			    "process %d is being debugged; detach the debugger first",
			    process->pid);

	/* A heap that is running already has shown that it can. */
	if (now->heap != HEAP_KIND_OWN && !(now->heap_options & HEAP_ENABLED))
		err = sandbox_check(process, failure);
	if (!err && now->heap == HEAP_KIND_OURS && !(now->heap_options & HEAP_ENABLED) &&
	    !setting.force)
		err = survey_components(process, failure);
	if (err)
		return err;
	if (now->heap == HEAP_KIND_NONE)
		return attach_heap(module, process, mode, heap_options_for(setting), setting.force,
				   failure);
	return switch_over(module, process, &inspection, mode, heap_options_for(setting), failure);
}

int protect_disable(struct module *module, const struct process *process, struct failure *failure)
{
	__cleanup(inspection_close) struct inspection inspection = { .target = TARGET_NONE };
	const struct mtectl_state *state = &inspection.protection.state;
	int err = inspect(module, process, O_RDWR, &inspection, failure);

	if (err)
		return err;
	/* Such a heap would go on killing for what it finds, by an instruction of its own. */
	if (inspection.protection.heap == HEAP_KIND_OTHER_VERSION)
		return fail(failure, -ENOEXEC, "cannot change process %d: %s", process->pid,
			    heap_obstacle(&inspection.protection));
	if (state->mode == MTECTL_CHECK_OFF &&
	    !(state->flags & (MTECTL_STATE_TAGGED_ADDR | MTECTL_STATE_MIXED)))
		return 0;
	return switch_over(module, process, &inspection, (struct mtectl_setting){}, 0, failure);
}
