// SPDX-License-Identifier: GPL-2.0-or-later
/* The JSON form of a fault, which is what gets stored and served. */
#include <inttypes.h>
#include <string.h>
#include <sys/utsname.h>

#include "cleanup.h"
#include "fingerprint.h"
#include "record_names.h"
#include "report.h"
#include "setting.h"
#include "symbols.h"
#include "syscall_name.h"
#include "text.h"
#include "timestamp.h"

static bool is_in_heap(const struct target *target, uint64_t address)
{
	const struct mapping *mapping = maps_find(&target->maps, address);

	return mapping && is_heap_library(mapping->name);
}

static int append_return(struct symbols *symbols, const struct target *target, struct place place,
			 sd_json_variant **frames)
{
	place.is_return_address = true;
	if (!place.address || is_in_heap(target, place.address))
		return 0;
	return symbols_append(symbols, place, frames);
}

static struct place recorded_place(const struct fault_record *record, size_t index)
{
	struct place place = { .address = record->frames[index] };

	if (record->places[index].status == BPF_STACK_BUILD_ID_VALID) {
		place.has_build_id = true;
		place.offset = record->places[index].offset;
		memcpy(place.build_id, record->places[index].build_id, sizeof(place.build_id));
	}
	return place;
}

static int faulting_stack(struct symbols *symbols, const struct target *target,
			  const struct fault_record *record, sd_json_variant **frames)
{
	struct place pc = recorded_place(record, 0);
	int err = 0;

	pc.address = record->fault.pc;
	if (!is_in_heap(target, pc.address))
		err = symbols_append(symbols, pc, frames);
	if (err >= 0 && symbols_is_frameless(symbols, pc))
		err = append_return(symbols, target, (struct place){ .address = record->fault.lr },
				    frames);
	for (size_t i = 1; i < record->depth && i < RECORD_FRAMES && err >= 0; i++)
		err = append_return(symbols, target, recorded_place(record, i), frames);
	return err;
}

static int heap_stack(struct symbols *symbols, const struct target *target,
		      const struct trace *trace, sd_json_variant **frames)
{
	int err = 0;

	for (size_t i = 0; i < STACK_DEPTH && err >= 0; i++)
		if (target_object_at(target, trace->frames[i]))
			err = append_return(symbols, target,
					    (struct place){ .address = trace->frames[i] }, frames);
	return err;
}

static int build_stacks(const struct target *target, const char *exe,
			const struct evidence *evidence, sd_json_variant **stacks)
{
	__autojson sd_json_variant *faulted = NULL, *allocated = NULL, *freed = NULL;
	__autofree struct symbols *symbols = symbols_new(target, exe);

	if (!symbols || faulting_stack(symbols, target, &evidence->record, &faulted) < 0 ||
	    heap_stack(symbols, target, &evidence->diagnosis.allocated, &allocated) < 0 ||
	    heap_stack(symbols, target, &evidence->diagnosis.freed, &freed) < 0)
		return -ENOMEM;
	return sd_json_buildo(stacks, SD_JSON_BUILD_PAIR_VARIANT("stack", faulted),
			      SD_JSON_BUILD_PAIR_VARIANT("alloc_stack", allocated),
			      SD_JSON_BUILD_PAIR_VARIANT("free_stack", freed));
}

void report_symbolise(const struct target *target, const void *input, void *text)
{
	const struct evidence *evidence = input;
	__autofree char *exe = record_exe(&evidence->record), *formatted = NULL;
	__autojson sd_json_variant *stacks = NULL;

	if (build_stacks(target, exe, evidence, &stacks) >= 0 &&
	    sd_json_variant_format(stacks, 0, &formatted) >= 0)
		strlcpy(text, formatted, REPORT_STACKS_MAX);
}

/* With no target and no executable, no file is read. */
int report_bare_stacks(const struct evidence *evidence, sd_json_variant **stacks)
{
	return build_stacks(&TARGET_NONE, NULL, evidence, stacks);
}

static const char *access_name(const struct evidence *evidence)
{
	const struct mtectl_fault *fault = &evidence->record.fault;

	if (evidence->diagnosis.found_by_heap)
		return evidence->diagnosis.cause == CAUSE_BUFFER_OVERFLOW ? "write" : "free";
	if (fault->kind == MTECTL_FAULT_ASYNC)
		return NULL;
	return fault->write ? "write" : "read";
}

static int add_access(const struct evidence *evidence, sd_json_variant **report)
{
	const struct mtectl_fault *fault = &evidence->record.fault;
	const struct diagnosis *diagnosis = &evidence->diagnosis;
	bool has_tags = !diagnosis->found_by_heap && fault->kind != MTECTL_FAULT_PAGE;
	char address[32], tags[MTECTL_TAG_WINDOW + 1] = {};

	if (!access_name(evidence))
		return 0;
	snprintf(address, sizeof(address), "0x%" PRIx64, diagnosis->address);
	for (size_t i = 0; i < MTECTL_TAG_WINDOW; i++)
		tags[i] = "0123456789abcdef?"[fault->tags[i] < 16 ? fault->tags[i] : 16];

	return sd_json_variant_merge_objectbo(
		report, SD_JSON_BUILD_PAIR_STRING("access", access_name(evidence)),
		SD_JSON_BUILD_PAIR_STRING("address", address),
		SD_JSON_BUILD_PAIR_BOOLEAN("found_at_free", diagnosis->found_by_heap),
		SD_JSON_BUILD_PAIR_CONDITION(fault->kind == MTECTL_FAULT_SYSCALL, "syscall",
					     SD_JSON_BUILD_STRING(syscall_name(fault->syscall))),
		SD_JSON_BUILD_PAIR_CONDITION(has_tags, "pointer_tag",
					     SD_JSON_BUILD_INTEGER(fault->pointer_tag)),
		SD_JSON_BUILD_PAIR_CONDITION(has_tags, "memory_tags", SD_JSON_BUILD_STRING(tags)),
		SD_JSON_BUILD_PAIR_CONDITION(
			!!diagnosis->block, "block_offset",
			SD_JSON_BUILD_INTEGER((int64_t)(diagnosis->address - diagnosis->block))),
		SD_JSON_BUILD_PAIR_CONDITION(!!diagnosis->block_size, "block_size",
					     SD_JSON_BUILD_UNSIGNED(diagnosis->block_size)));
}

static int add_pool_frame(struct pool_frame frame, sd_json_variant **report)
{
	if (!frame.pool[0])
		return 0;
	frame.pool[sizeof(frame.pool) - 1] = '\0';
	frame.file[sizeof(frame.file) - 1] = '\0';
	return sd_json_variant_merge_objectbo(
		report, JSON_PAIR_TEXT("pool", frame.pool),
		SD_JSON_BUILD_PAIR_UNSIGNED("frame", frame.number),
		JSON_PAIR_TEXT("file", frame.file[0] ? frame.file : NULL),
		SD_JSON_BUILD_PAIR_CONDITION(!!frame.file[0], "file_offset",
					     SD_JSON_BUILD_UNSIGNED(frame.file_offset)));
}

static int copy_stack(sd_json_variant **result, const char *name, void *stacks)
{
	sd_json_variant *frames = sd_json_variant_by_key(stacks, name);

	if (!sd_json_variant_is_array(frames))
		return sd_json_variant_new_array(result, NULL, 0);
	*result = sd_json_variant_ref(frames);
	return 0;
}

int report_build(const struct evidence *evidence, sd_json_variant *stacks, sd_json_variant **report)
{
	const struct fault_record *record = &evidence->record;
	__autofree char *exe = record_exe(record);
	__autojson sd_json_variant *built = NULL;
	struct utsname host;
	int err;

	uname(&host);
	err = sd_json_buildo(
		&built, SD_JSON_BUILD_PAIR_STRING("time", timestamp_format(evidence->time).text),
		JSON_PAIR_TEXT("host", host.nodename),
		SD_JSON_BUILD_PAIR_INTEGER("pid", record->pid),
		SD_JSON_BUILD_PAIR_INTEGER("tid", record->tid),
		JSON_PAIR_TEXT("name", record->name), JSON_PAIR_TEXT("thread", record->thread_name),
		JSON_PAIR_TEXT("exe", exe), JSON_PAIR_TEXT("unit", record_unit(record)),
		SD_JSON_BUILD_PAIR_STRING("mode", mode_name(record->fault.mode)),
		SD_JSON_BUILD_PAIR_BOOLEAN("audit", record->fault.audit),
		SD_JSON_BUILD_PAIR_STRING("cause", cause_name(evidence->diagnosis.cause)),
		SD_JSON_BUILD_PAIR_BOOLEAN("uncertain", evidence->diagnosis.uncertain),
		SD_JSON_BUILD_PAIR_CALLBACK("stack", copy_stack, stacks),
		SD_JSON_BUILD_PAIR_CALLBACK("alloc_stack", copy_stack, stacks),
		SD_JSON_BUILD_PAIR_CALLBACK("free_stack", copy_stack, stacks));
	if (err >= 0)
		err = add_access(evidence, &built);
	if (err >= 0)
		err = add_pool_frame(evidence->diagnosis.frame, &built);
	if (err >= 0)
		err = sd_json_variant_set_field_string(&built, "bug", fingerprint_of(built).text);
	if (err < 0)
		return err;
	*report = TAKE(built);
	return 0;
}
