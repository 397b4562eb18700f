// SPDX-License-Identifier: GPL-2.0-or-later
#include <fcntl.h>

#include "adapters/components.h"
#include "attach/protection.h"
#include "process/timed_call.h"

static bool has_tagged_memory(const struct process *process)
{
	__cleanup(fclosep) FILE *smaps = process_fopen(process, "smaps");

	return smaps && coverage_has_tags(smaps);
}

int inspection_open(const struct process *process, int access, struct inspection *inspection,
		    struct failure *failure)
{
	struct protection *protection = &inspection->protection;
	int err = target_open(process, access, &inspection->target);

	if (err)
		return fail(failure, err, "cannot open the memory of process %d: %m", process->pid);

	err = remote_heap_find(&inspection->target, &inspection->heap);
	if (!err) {
		protection->heap = HEAP_KIND_OURS;
		protection->heap_options = inspection->heap.control.mode.options;
		protection->heap_veto = inspection->heap.control.veto;
	} else if (err == -EPROTO) {
		protection->heap = HEAP_KIND_OTHER_VERSION;
	} else if (protection->state.flags & MTECTL_STATE_TAGGED_ADDR &&
		   has_tagged_memory(process)) {
		protection->heap = HEAP_KIND_OWN;
	}
	return 0;
}

void inspection_close(struct inspection *inspection)
{
	target_close(&inspection->target);
}

static bool measure_coverage(const struct process *process, const struct heap_control *control,
			     struct coverage *coverage)
{
	struct heap_shape shape = { control->origin, control->high, control->carvable_bytes };
	__cleanup(fclosep) FILE *smaps = process_fopen(process, "smaps");
	__autofree char *exe = process_exe(process);

	if (smaps)
		*coverage = coverage_measure(smaps, shape, custom_allocator_find(exe));
	return smaps;
}

static int look(struct timed_call *call, const struct process *process, void *data,
		struct failure *failure)
{
	__cleanup(inspection_close) struct inspection inspection = INSPECTION_NONE;
	struct protection *protection = data;
	int err;

	inspection.protection = *protection;
	err = inspection_open(process, O_RDONLY, &inspection, failure);
	*protection = inspection.protection;
	if (!err && protection->is_measured)
		protection->is_measured =
			measure_coverage(process, &inspection.heap.control, &protection->coverage);
	return err;
}

int protection_read(struct module *module, const struct process *process, bool measure,
		    struct protection *protection, struct failure *failure)
{
	struct protection found = { .is_measured = measure };
	int err = module_get(module, process, &found.state, failure) ?:
			  timed_call_run(process, look, &found, sizeof(found), failure);

	if (err == -ETIME)
		*protection = (struct protection){ found.state, .heap = HEAP_KIND_UNKNOWN };
	else if (!err)
		*protection = found;
	return err == -ETIME ? 0 : err;
}

const char *protection_obstacle(const struct protection *protection)
{
	if (protection->heap == HEAP_KIND_UNKNOWN)
		return "its memory cannot be read, because it or others of its user hang in the kernel";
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
	if (protection_obstacle(protection))
		return protection_obstacle(protection);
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
