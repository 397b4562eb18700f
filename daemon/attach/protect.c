// SPDX-License-Identifier: GPL-2.0-or-later
/* Decides what enabling, disabling and refreshing mean for a given process. */
#include <fcntl.h>

#include "attach/attach.h"
#include "attach/inspection.h"
#include "attach/protect.h"
#include "kernel/sandbox.h"
#include "process/timed_call.h"

enum action {
	ENABLE,
	DISABLE,
	REFRESH,
};

struct order {
	enum action action;
	struct heap_request request;
};

/* A change that is under way. */
struct change {
	struct module *module;
	const struct process *process;
	struct inspection inspection;
	struct failure *failure;
};

static struct heap_request request_for(struct setting setting)
{
	return (struct heap_request){
		.options = HEAP_ENABLED | (setting.mode != MTECTL_CHECK_OFF ? HEAP_CHECKS : 0) |
			   (setting.stacks ? HEAP_STACKS : 0) | (setting.audit ? HEAP_AUDIT : 0) |
			   (setting.force ? HEAP_FORCED : 0) | (setting.heap_only ? HEAP_ONLY : 0),
		.mode = setting.mode,
		.mode_flags = setting.audit ? MTECTL_SET_AUDIT : 0,
	};
}

static int explain_exit(const struct change *change)
{
	return fail(change->failure, -ESRCH, "process %d has exited or run another program",
		    change->process->pid);
}

/* A process that has never had tags is not given the tagged address ABI just to turn checks off. */
static int set_mode(const struct change *change, struct heap_request request)
{
	const struct mtectl_state *state = &change->inspection.protection.state;

	if (!request.options && state->mode == MTECTL_CHECK_OFF &&
	    !(state->flags & (MTECTL_STATE_TAGGED_ADDR | MTECTL_STATE_MIXED)))
		return 0;
	return module_set(change->module, change->process,
			  (struct mtectl_setting){ request.mode, request.mode_flags },
			  change->failure);
}

/* The heap changes first, so that it never kills for an error that the mode forgives. */
static int switch_over(struct change *change, struct heap_request request)
{
	const struct target *target = &change->inspection.target;
	struct remote_heap *heap = &change->inspection.heap;
	uint32_t old_options = heap->options;
	int err;

	if (!remote_heap_switch(target, heap, request.options))
		return explain_exit(change);
	err = set_mode(change, request);
	if (err)
		remote_heap_switch(target, heap, old_options);
	return err;
}

static void write_request(struct change *change, struct heap_request request, struct heap_stop stop)
{
	const struct target *target = &change->inspection.target;
	struct remote_heap *heap = &change->inspection.heap;

	heap->header.request = request;
	heap->header.stop = stop;
	REMOTE_HEAP_WRITE(target, heap, stop);
	REMOTE_HEAP_WRITE(target, heap, request);
}

static void clear_from_start(struct change *change)
{
	change->inspection.heap.header.is_from_start = false;
	REMOTE_HEAP_WRITE(&change->inspection.target, &change->inspection.heap, is_from_start);
}

/* -ENOEXEC, with @stop set, unless the process's seccomp filters let the heap work. */
static int check_filters(const struct change *change, struct heap_stop *stop)
{
	const char *call = NULL;
	int err = sandbox_find_forbidden_call(change->process, BY_RUNNING, &call);

	if (!err && !call)
		return 0;
	stop->kind = HEAP_STOP_REFUSED;
	errno = -err;
	if (err)
		snprintf(
			stop->reason, sizeof(stop->reason),
			"its seccomp filters cannot be read: %m; start it with 'mtectl run' instead");
	else
		snprintf(stop->reason, sizeof(stop->reason),
			 "the seccomp filter that it has forbids %s(), which the heap needs; "
			 "allow that and restart it",
			 call);
	return attach_refuse(change->process, stop, change->failure);
}

static struct attachment attachment_for(struct change *change, struct heap_request request)
{
	struct inspection *inspection = &change->inspection;

	return (struct attachment){ change->module,
				    change->process,
				    &inspection->target,
				    inspection->protection.heap == HEAP_KIND_OURS ?
					    &inspection->heap :
					    NULL,
				    request,
				    .sets_mode = true };
}

/* For a heap that is off. The mode comes first, since tagged pointers need the ABI. */
static int turn_on(struct change *change, struct attachment *attachment)
{
	int err = attach(attachment, change->failure);

	if (err || attachment->is_starting)
		return err;
	if (!remote_heap_switch(&change->inspection.target, &change->inspection.heap,
				attachment->request.options))
		return explain_exit(change);
	return 0;
}

/* For a heap that is on. Only the servers' adapters may still have to be patched in. */
static int change_options(struct change *change, struct attachment *attachment)
{
	int err = 0;

	attachment->sets_mode = false;
	if (change->inspection.protection.heap_only && !(attachment->request.options & HEAP_ONLY))
		err = attach(attachment, change->failure);
	return err ? err : switch_over(change, attachment->request);
}

static int enable_heap(struct change *change, struct heap_request request)
{
	const struct heap_header old = change->inspection.heap.header;
	struct attachment attachment = attachment_for(change, request);
	const struct protection *now = &change->inspection.protection;
	int err;

	if (old.stop.kind == HEAP_STOP_FINAL || (old.stop.kind && old.flags & HEAP_IS_PRELOADED))
		return fail(change->failure, -ENOEXEC, "cannot protect process %d: %s%s",
			    change->process->pid, old.stop.reason,
			    old.stop.kind == HEAP_STOP_COMPONENT ?
				    "; restart it with --force to override this" :
				    "");
	if (!now->is_enabled && check_filters(change, &attachment.stop))
		return -ENOEXEC;

	/* From here on the heap tells of each load, so none falls between the examination and the switch. */
	write_request(change, request, (struct heap_stop){});
	if (now->is_enabled && !now->is_waiting)
		err = change_options(change, &attachment);
	else
		err = turn_on(change, &attachment);
	if (err)
		write_request(change, old.request, old.stop);
	return err;
}

/*
 * A process may load libraries faster than it can be examined. With the linker patched first, its
 * next load waits for us. Only then can a refusal leave something behind: a heap that stays off.
 */
static int attach_in_two_steps(struct change *change, struct heap_request request)
{
	struct attachment attachment = attachment_for(change, request);
	struct inspection *inspection = &change->inspection;
	int err;

	attachment.only_linker = true;
	err = attach(&attachment, change->failure);
	if (err)
		return err;
	inspection_close(inspection);
	err = inspection_open(change->process, O_RDWR, inspection, change->failure);
	if (err)
		return err;
	if (inspection->protection.heap != HEAP_KIND_OURS)
		return explain_exit(change);

	attachment = attachment_for(change, request);
	err = turn_on(change, &attachment);
	if (err)
		write_request(change, (struct heap_request){}, attachment.stop);
	return err;
}

static int attach_first(struct change *change, struct heap_request request)
{
	struct attachment attachment = attachment_for(change, request);
	int err;

	if (change->inspection.protection.state.flags & MTECTL_STATE_TRACED)
		return fail(change->failure, -EBUSY,
			    "process %d is being debugged; detach the debugger first",
			    change->process->pid);
	if (check_filters(change, &attachment.stop))
		return -ENOEXEC;
	err = attach(&attachment, change->failure);
	if (err == -ESTALE && !attach_reopen(&attachment))
		return attach_in_two_steps(change, request);
	return err;
}

static int enable(struct change *change, struct heap_request request)
{
	const struct protection *now = &change->inspection.protection;
	int err;

	if (now->heap == HEAP_KIND_OURS)
		return enable_heap(change, request);
	if (now->heap == HEAP_KIND_OWN && !now->only_pools)
		return set_mode(change, request);
	err = attach_first(change, request);
	/* Its pools can still be checked, and its status says that nothing else is. */
	if (err == -ENOEXEC && now->only_pools)
		return set_mode(change, request);
	return err;
}

static int disable(struct change *change)
{
	const struct heap_header old = change->inspection.heap.header;
	const struct heap_request off = {};
	int err;

	if (change->inspection.protection.heap != HEAP_KIND_OURS)
		return set_mode(change, off);
	write_request(change, off, old.stop);
	err = switch_over(change, off);
	if (err)
		write_request(change, old.request, old.stop);
	else
		clear_from_start(change);
	return err;
}

/* Without a @stop the heap is left waiting, so that the next scan tries again. */
static void stand_down(struct change *change, struct heap_stop stop)
{
	struct heap_header *header = &change->inspection.heap.header;
	struct change quietly = *change;
	struct failure ignored;

	clear_from_start(change);
	if (!header->stop.kind)
		write_request(change, header->request, stop);
	quietly.failure = &ignored;
	switch_over(&quietly, (struct heap_request){});
}

static int refresh_filters(struct change *change)
{
	struct heap_stop stop;
	int err = check_filters(change, &stop);

	if (!err)
		return 0;
	/* Even a disabled heap makes system calls, to free the blocks that it has handed out. */
	change->inspection.heap.options |= HEAP_SANDBOXED;
	stand_down(change, stop);
	return err;
}

static int refresh_objects(struct change *change)
{
	const struct protection *now = &change->inspection.protection;
	struct attachment attachment =
		attachment_for(change, change->inspection.heap.header.request);
	int err;

	attachment.sets_mode = now->is_waiting;
	/* Only a preloaded heap asks while it is disabled, and then only for its patches. */
	if (!now->is_requested)
		attachment.request.options |= HEAP_FORCED | HEAP_ONLY;
	err = now->is_waiting ? turn_on(change, &attachment) : attach(&attachment, change->failure);
	if (err)
		stand_down(change, attachment.stop);
	return err;
}

static int refresh(struct change *change)
{
	const struct protection *now = &change->inspection.protection;
	struct remote_heap *heap = &change->inspection.heap;
	struct heap_header *header = &heap->header;
	bool is_load = header->is_in_load_call && header->loads != header->loads_examined;
	int err;

	if (now->heap != HEAP_KIND_OURS)
		return 0;
	/* A new filter is an event of its own, but one may have been missed with the load. */
	err = is_load && (header->is_from_start || !now->is_waiting) ? 0 : refresh_filters(change);
	if (!err && !header->stop.kind && (is_load || now->is_waiting))
		err = refresh_objects(change);

	header->loads_examined = header->loads;
	REMOTE_HEAP_WRITE(&change->inspection.target, heap, loads_examined);
	return err;
}

static void change_close(struct change *change)
{
	inspection_close(&change->inspection);
	module_disconnect(change->module);
}

/* It has a connection of its own, because it may be left behind. */
static int make_change(struct timed_call *call, const struct process *process, void *data,
		       struct failure *failure)
{
	__cleanup(change_close) struct change change = { NULL, process, INSPECTION_NONE, failure };
	const struct order *order = data;
	int err = module_connect(&change.module);

	if (err)
		return fail(failure, err, "cannot reach the kernel module: %m; try again");
	err = module_get(change.module, process, &change.inspection.protection.state, failure);
	if (err)
		return err;
	err = inspection_open(process, O_RDWR, &change.inspection, failure);
	if (err || !timed_call_commit(call))
		return err;

	switch (order->action) {
	case ENABLE:
		return enable(&change, order->request);
	case DISABLE:
		return disable(&change);
	default:
		return refresh(&change);
	}
}

int protect_change(const struct process *process, const struct setting *setting,
		   struct failure *failure)
{
	struct order order = { .action = DISABLE };

	if (setting)
		order = (struct order){ ENABLE, request_for(*setting) };
	return timed_call_run(process, make_change, &order, sizeof(order), failure);
}

int protect_refresh(const struct process *process, struct failure *failure)
{
	struct order order = { .action = REFRESH };

	return timed_call_run(process, make_change, &order, sizeof(order), failure);
}
