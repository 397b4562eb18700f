// SPDX-License-Identifier: GPL-2.0-or-later
/* A fault's stacks, as lists of frames in JSON. */
#include <string.h>
#include <sys/stat.h>

#include "attach/remote_heap.h"
#include "base/cleanup.h"
#include "base/hash.h"
#include "fault/report.h"
#include "fault/symbols.h"

static bool is_in_heap(const struct target *target, uint64_t address)
{
	const struct mapping *mapping = maps_find(&target->maps, address);

	return mapping && is_heap_library(mapping->name);
}

static int append_return(struct symbols *symbols, const struct target *target, uint64_t address,
			 sd_json_variant **frames)
{
	if (!address || is_in_heap(target, address))
		return 0;
	return symbols_append(symbols, address, true, frames);
}

static int faulting_stack(struct symbols *symbols, const struct target *target,
			  const struct fault_record *record, sd_json_variant **frames)
{
	int err = sd_json_variant_new_array(frames, NULL, 0);

	if (err >= 0 && !is_in_heap(target, record->fault.pc))
		err = symbols_append(symbols, record->fault.pc, false, frames);
	if (err >= 0 && symbols_is_frameless(symbols, record->fault.pc))
		err = append_return(symbols, target, record->fault.lr, frames);
	/* Without frame pointers the chain leads into data, which must not be recorded. */
	for (size_t i = 1; i < record->depth && i < RECORD_FRAMES && err >= 0; i++)
		if (target_object_at(target, record->frames[i]) ||
		    record->places[i].status == BPF_STACK_BUILD_ID_VALID)
			err = append_return(symbols, target, record->frames[i], frames);
	return err;
}

static int add_trace(struct symbols *symbols, const struct target *target, const char *name,
		     const struct trace *trace, sd_json_variant **stacks)
{
	__autojson sd_json_variant *frames = NULL;
	int err = sd_json_variant_new_array(&frames, NULL, 0);

	for (size_t i = 0; i < TRACE_DEPTH && err >= 0; i++)
		if (target_object_at(target, trace->frames[i]))
			err = append_return(symbols, target, trace->frames[i], &frames);
	return err < 0 ? err : sd_json_variant_set_field(stacks, name, frames);
}

static int build_stacks(const struct target *target, const struct evidence *evidence,
			sd_json_variant **stacks)
{
	__autofree struct symbols *symbols = symbols_new(target, &evidence->record);
	const struct diagnosis *diagnosis = &evidence->diagnosis;
	__autojson sd_json_variant *faulted = NULL, *rival = NULL;

	if (!symbols || faulting_stack(symbols, target, &evidence->record, &faulted) < 0 ||
	    add_trace(symbols, target, "alloc_stack", &diagnosis->rival.allocated, &rival) < 0 ||
	    add_trace(symbols, target, "free_stack", &diagnosis->rival.freed, &rival) < 0 ||
	    add_trace(symbols, target, "alloc_stack", &diagnosis->block.allocated, stacks) < 0 ||
	    add_trace(symbols, target, "free_stack", &diagnosis->block.freed, stacks) < 0)
		return -ENOMEM;
	return sd_json_variant_merge_objectbo(stacks, SD_JSON_BUILD_PAIR_VARIANT("stack", faulted),
					      SD_JSON_BUILD_PAIR_VARIANT("rival", rival));
}

void report_symbolise(const struct target *target, const void *evidence, void *text)
{
	__autojson sd_json_variant *stacks = NULL;
	__autofree char *formatted = NULL;

	if (build_stacks(target, evidence, &stacks) >= 0 &&
	    sd_json_variant_format(stacks, 0, &formatted) >= 0)
		strlcpy(text, formatted, REPORT_STACKS_MAX);
}

/* With no target, no file is read. */
int report_bare_stacks(const struct evidence *evidence, sd_json_variant **stacks)
{
	return build_stacks(&TARGET_NONE, evidence, stacks);
}

static uint64_t hash_code(uint64_t hash, const struct target *target, const uint64_t *addresses,
			  size_t count)
{
	for (size_t i = 0; i < count; i++) {
		const struct object *object = target_object_at(target, addresses[i]);
		uint64_t place[5] = {};
		struct stat status;

		if (object) {
			place[0] = addresses[i] - object->code->start + object->code->offset;
			place[1] = object->code->inode;
			place[2] = object->code->device;
			hash = hash_string(hash, object->code->name);
		}
		if (object && !fstat(object->fd, &status)) {
			place[3] = status.st_ctim.tv_sec;
			place[4] = status.st_ctim.tv_nsec;
		}
		hash = hash_bytes(hash, place, sizeof(place));
	}
	return hash;
}

uint64_t report_stacks_key(const struct target *target, const struct evidence *evidence)
{
	const struct diagnosis *diagnosis = &evidence->diagnosis;
	const struct trace *traces[] = { &diagnosis->block.allocated, &diagnosis->block.freed,
					 &diagnosis->rival.allocated, &diagnosis->rival.freed };
	const struct fault_record *record = &evidence->record;
	uint64_t hash = hash_code(0, target, &(uint64_t){ record->fault.lr }, 1);

	for (size_t i = 0; i < record->depth && i < RECORD_FRAMES; i++) {
		hash = hash_code(hash, target, &(uint64_t){ record->frames[i] }, 1);
		if (record->places[i].status == BPF_STACK_BUILD_ID_VALID)
			hash = hash_bytes(hash, &record->places[i], sizeof(record->places[i]));
	}
	for (size_t i = 0; i < ARRAY_SIZE(traces); i++)
		hash = hash_code(hash, target, traces[i]->frames, TRACE_DEPTH);
	return hash;
}
