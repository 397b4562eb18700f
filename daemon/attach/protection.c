// SPDX-License-Identifier: GPL-2.0-or-later
/* Reads a process's protection from the module, its memory map and its heap's header. */
#include <fcntl.h>
#include <string.h>

#include "attach/inspection.h"
#include "process/timed_call.h"

#define POOL_LIBRARY "libmtectl.so"

static bool has_tagged_memory(const struct process *process)
{
	__cleanup(fclosep) FILE *smaps = process_fopen(process, "smaps");

	return smaps && coverage_has_tags(smaps);
}

static bool has_pool_library(const struct maps *maps)
{
	for (size_t i = 0; i < maps->count; i++)
		if (maps->items[i].name &&
		    !strncmp(basename(maps->items[i].name), POOL_LIBRARY, strlen(POOL_LIBRARY)))
			return true;
	return false;
}

static void describe_heap(const struct remote_heap *heap, struct protection *protection)
{
	const struct heap_header *header = &heap->header;

	protection->heap = HEAP_KIND_OURS;
	protection->is_enabled = heap->options & HEAP_ENABLED;
	protection->has_stacks = heap->options & HEAP_STACKS;
	protection->is_audited = heap->options & HEAP_AUDIT && heap->options & HEAP_CHECKS;
	protection->heap_only = heap->options & HEAP_ONLY;
	protection->is_requested = protection->is_enabled || header->request.options & HEAP_ENABLED;
	protection->from_start = protection->is_enabled && header->is_from_start;
	protection->is_waiting =
		header->request.options & HEAP_ENABLED && !header->stop.kind &&
		(!protection->is_enabled || protection->state.flags & MTECTL_STATE_UNANSWERED);
	protection->is_passing_on = header->is_passing_on;
	protection->stop = header->stop;
}

int inspection_open(const struct process *process, int access, struct inspection *inspection,
		    struct failure *failure)
{
	struct protection *protection = &inspection->protection;
	int err = target_open(process, access, &inspection->target);

	if (err)
		return fail(failure, err, "cannot open the memory of process %d: %m", process->pid);

	if (!remote_heap_find(&inspection->target, &inspection->heap)) {
		describe_heap(&inspection->heap, protection);
	} else if (protection->state.flags & MTECTL_STATE_TAGGED_ADDR &&
		   has_tagged_memory(process)) {
		protection->heap = HEAP_KIND_OWN;
		protection->only_pools = has_pool_library(&inspection->target.maps);
	}
	return 0;
}

void inspection_close(struct inspection *inspection)
{
	target_close(&inspection->target);
}

static uint64_t adapter_bit(const struct adapter *adapter)
{
	for (size_t i = 0; adapters[i]; i++)
		if (adapters[i] == adapter)
			return 1ULL << i;
	return 0;
}

static void find_allocators(const struct inspection *inspection, struct protection *protection)
{
	void *target = (void *)&inspection->target;
	uint64_t sets[HEAP_PATCH_SETS];
	size_t count = heap_table_read(inspection->heap.header.patch_sets, read_target, target,
				       sets, sizeof(*sets), HEAP_PATCH_SETS);

	for (size_t i = 0; i < count; i++) {
		const struct adapter *adapter;
		struct heap_patch_set set;

		if (!sets[i] || !read_target(target, sets[i], &set, sizeof(set)))
			continue;
		set.adapter[sizeof(set.adapter) - 1] = '\0';
		adapter = adapter_named(set.adapter);
		if (!adapter || adapter->role != ADAPTER_SERVER)
			continue;
		if (set.last_patch.address)
			protection->covered_allocators |= adapter_bit(adapter);
		else
			protection->uncovered_allocators |= adapter_bit(adapter);
	}
}

/* The adapter of the program at @exe, unless its hooks are in force. */
static const struct adapter *uncovered_server(const struct protection *protection, const char *exe)
{
	const struct adapter *server = adapter_for_program(exe);

	return protection->covered_allocators & adapter_bit(server) ? NULL : server;
}

const char *protection_own_memory(const struct protection *protection, const char *exe)
{
	const struct adapter *server = adapter_for_program(exe);

	if (!server)
		return NULL;
	return uncovered_server(protection, exe) ? server->own_memory : server->other_memory;
}

static bool measure_coverage(const struct process *process, const struct heap_control *control,
			     struct protection *protection)
{
	struct heap_shape shape = { control->origin, control->high, control->carvable_bytes };
	__cleanup(fclosep) FILE *smaps = process_fopen(process, "smaps");
	__autofree char *exe = process_exe(process);

	if (smaps)
		protection->coverage =
			coverage_measure(smaps, shape, uncovered_server(protection, exe));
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
	if (!err && protection->is_enabled && !protection->heap_only)
		find_allocators(&inspection, protection);
	if (!err && protection->is_measured)
		protection->is_measured =
			measure_coverage(process, &inspection.heap.control, protection);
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

const char *protection_reason(const struct protection *protection)
{
	if (protection->heap == HEAP_KIND_UNKNOWN)
		return "its memory cannot be read, because it or others of its user hang in the kernel";
	if (protection->stop.kind)
		return protection->stop.reason;
	if (protection->state.flags & MTECTL_STATE_STRIPPED)
		return "it strips the tags from its pointers, so its reads and writes are no longer "
		       "checked; only bad frees are still caught";
	if (protection->is_waiting)
		return "it has loaded code that mtectld has yet to examine";
	if (protection->state.flags & MTECTL_STATE_MIXED)
		return "its threads are in different modes";
	if (protection->state.mode == MTECTL_CHECK_OFF)
		return "checks are off";
	if (protection->heap == HEAP_KIND_NONE)
		return "nothing tags its memory";
	if (protection->only_pools)
		return "only what it tags through libmtectl is checked, and not its heap";
	if (protection->heap == HEAP_KIND_OURS && !protection->is_enabled)
		return "its tagging heap is disabled";
	if (protection->is_passing_on)
		return "its tagging heap is refused memory, so new blocks have no tags";
	return NULL;
}
