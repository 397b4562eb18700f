// SPDX-License-Identifier: GPL-2.0-or-later
/* The JSON form of a fault, which is what gets stored and served. */
#include <inttypes.h>
#include <string.h>
#include <sys/utsname.h>

#include "api/fault_text.h"
#include "api/setting.h"
#include "base/cleanup.h"
#include "base/host.h"
#include "base/text.h"
#include "base/timestamp.h"
#include "fault/report.h"
#include "inspect/adapter.h"
#include "kernel/record_names.h"
#include "kernel/syscall_name.h"

static const char *access_name(const struct evidence *evidence)
{
	const struct mtectl_fault *fault = &evidence->record.fault;

	if (evidence->notes.diagnosis.found_by_heap)
		return evidence->notes.diagnosis.cause == CAUSE_BUFFER_OVERFLOW ? "write" : "free";
	if (fault->kind == MTECTL_FAULT_ASYNC)
		return NULL;
	return fault->write ? "write" : "read";
}

static int add_access(const struct evidence *evidence, sd_json_variant **report)
{
	const struct mtectl_fault *fault = &evidence->record.fault;
	const struct diagnosis *diagnosis = &evidence->notes.diagnosis;
	bool has_tags = !diagnosis->found_by_heap && fault->kind != MTECTL_FAULT_PAGE;
	bool is_by_kernel = fault->kind == MTECTL_FAULT_SYSCALL || fault->syscall >= 0;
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
		SD_JSON_BUILD_PAIR_CONDITION(is_by_kernel, "syscall",
					     SD_JSON_BUILD_STRING(syscall_name(fault->syscall))),
		SD_JSON_BUILD_PAIR_CONDITION(has_tags, "pointer_tag",
					     SD_JSON_BUILD_INTEGER(fault->pointer_tag)),
		SD_JSON_BUILD_PAIR_CONDITION(has_tags, "memory_tags", SD_JSON_BUILD_STRING(tags)),
		SD_JSON_BUILD_PAIR_CONDITION(
			!!diagnosis->block.start, "block_offset",
			SD_JSON_BUILD_INTEGER(
				(int64_t)(diagnosis->address - diagnosis->block.start))),
		SD_JSON_BUILD_PAIR_CONDITION(!!diagnosis->block.size, "block_size",
					     SD_JSON_BUILD_UNSIGNED(diagnosis->block.size)));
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

static int add_allocator(const struct block *block, sd_json_variant **report)
{
	struct object_facts object = block->object;
	struct object_kind *kind = &object.kind;

	if (!kind->allocator[0]) {
		if (!block->start)
			return 0;
		return sd_json_variant_set_field_string(report, "allocator",
							block->frame.pool[0] ? "pool" : "malloc");
	}
	kind->allocator[sizeof(kind->allocator) - 1] = kind->object[sizeof(kind->object) - 1] =
		'\0';
	kind->owner[sizeof(kind->owner) - 1] = object.owner[sizeof(object.owner) - 1] = '\0';
	return sd_json_variant_merge_objectbo(
		report, JSON_PAIR_TEXT("allocator", kind->allocator),
		JSON_PAIR_TEXT("object", kind->object),
		JSON_PAIR_TEXT("owner_kind", kind->owner[0] ? kind->owner : NULL),
		JSON_PAIR_TEXT("owner", object.owner[0] ? object.owner : NULL),
		SD_JSON_BUILD_PAIR_BOOLEAN("was_reset", object.was_reset));
}

/* For an object's report. Those of blocks keep such frames, as their stored fingerprints have them. */
static int drop_allocator_frames(sd_json_variant **report)
{
	static const char *const fields[] = { "stack", "alloc_stack", "free_stack" };

	for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
		sd_json_variant *frames = sd_json_variant_by_key(*report, fields[i]);
		__autojson sd_json_variant *kept = NULL;
		int err = sd_json_variant_new_array(&kept, NULL, 0);

		for (size_t j = 0; j < json_length(frames) && err >= 0; j++) {
			sd_json_variant *frame = sd_json_variant_by_index(frames, j);

			if (!adapters_have_allocator_function(json_string(frame, "symbol")))
				err = sd_json_variant_append_array(&kept, frame);
		}
		if (err >= 0)
			err = sd_json_variant_set_field(report, fields[i], kept);
		if (err < 0)
			return err;
	}
	return 0;
}

static int copy_stack(sd_json_variant **result, const char *name, void *stacks)
{
	sd_json_variant *frames = sd_json_variant_by_key(stacks, name);

	if (!sd_json_variant_is_array(frames))
		return sd_json_variant_new_array(result, NULL, 0);
	*result = sd_json_variant_ref(frames);
	return 0;
}

static int add_rival(const struct diagnosis *diagnosis, sd_json_variant *stacks,
		     sd_json_variant **report)
{
	const struct block *rival = &diagnosis->rival;

	if (!rival->start)
		return 0;
	return sd_json_variant_merge_objectbo(
		report,
		SD_JSON_BUILD_PAIR_ARRAY(
			"candidates",
			SD_JSON_BUILD_OBJECT(
				SD_JSON_BUILD_PAIR_STRING("cause",
							  cause_name(diagnosis->rival_cause)),
				SD_JSON_BUILD_PAIR_INTEGER(
					"block_offset",
					(int64_t)(diagnosis->address - rival->start)),
				SD_JSON_BUILD_PAIR_UNSIGNED("block_size", rival->size),
				SD_JSON_BUILD_PAIR_CALLBACK("alloc_stack", copy_stack, stacks),
				SD_JSON_BUILD_PAIR_CALLBACK("free_stack", copy_stack, stacks))));
}

/* The build id of the first frame that is not in libc or a like wrapper. */
static const char *build_of(sd_json_variant *stacks)
{
	sd_json_variant *stack = sd_json_variant_by_key(stacks, "stack");

	for (size_t i = 0; i < sd_json_variant_elements(stack); i++)
		if (!frame_is_wrapper(sd_json_variant_by_index(stack, i)))
			return json_string(sd_json_variant_by_index(stack, i), "build_id");
	return NULL;
}

int report_build(const struct evidence *evidence, sd_json_variant *stacks, sd_json_variant **report)
{
	const struct fault_record *record = &evidence->record;
	__autofree char *exe = record_exe(record), *cgroup = record_cgroup(record);
	__autojson sd_json_variant *built = NULL;
	struct utsname host;
	sd_id128_t machine = host_identity();
	int64_t time = evidence->notes.boot_time + (int64_t)(record->boot_ns / 1000);
	char uid[48];
	int err;

	uname(&host);
	snprintf(uid, sizeof(uid), "%016" PRIx64 "-%" PRIx64, evidence->epoch,
		 (uint64_t)record->id);
	err = sd_json_buildo(
		&built, SD_JSON_BUILD_PAIR_INTEGER("format", FAULT_FORMAT),
		SD_JSON_BUILD_PAIR_STRING("uid", uid), SD_JSON_BUILD_PAIR_INTEGER("count", 1),
		SD_JSON_BUILD_PAIR_STRING("time", timestamp_format(time).text),
		JSON_PAIR_TEXT("host", host.nodename), SD_JSON_BUILD_PAIR_ID128("machine", machine),
		JSON_PAIR_TEXT("kernel", host.release),
		JSON_PAIR_TEXT("build_id", build_of(stacks)),
		SD_JSON_BUILD_PAIR_BOOLEAN("follow_up", !!*evidence->follows.text),
		SD_JSON_BUILD_PAIR_INTEGER("pid", record->pid),
		SD_JSON_BUILD_PAIR_INTEGER("tid", record->tid),
		SD_JSON_BUILD_PAIR_UNSIGNED("user", record->user),
		JSON_PAIR_TEXT("name", record->name), JSON_PAIR_TEXT("thread", record->thread_name),
		JSON_PAIR_TEXT("exe", exe), JSON_PAIR_TEXT("unit", record_unit(record)),
		JSON_PAIR_TEXT("cgroup", cgroup),
		SD_JSON_BUILD_PAIR_STRING("mode", mode_name(record->fault.mode)),
		SD_JSON_BUILD_PAIR_BOOLEAN("audit", record->fault.audit),
		SD_JSON_BUILD_PAIR_STRING("cause", cause_name(evidence->notes.diagnosis.cause)),
		SD_JSON_BUILD_PAIR_BOOLEAN("uncertain", evidence->notes.diagnosis.uncertain),
		SD_JSON_BUILD_PAIR_CALLBACK("stack", copy_stack, stacks),
		SD_JSON_BUILD_PAIR_CALLBACK("alloc_stack", copy_stack, stacks),
		SD_JSON_BUILD_PAIR_CALLBACK("free_stack", copy_stack, stacks));
	if (err >= 0)
		err = add_access(evidence, &built);
	if (err >= 0)
		err = add_pool_frame(evidence->notes.diagnosis.block.frame, &built);
	if (err >= 0)
		err = add_allocator(&evidence->notes.diagnosis.block, &built);
	if (err >= 0 && evidence->notes.diagnosis.block.object.kind.allocator[0])
		err = drop_allocator_frames(&built);
	if (err >= 0)
		err = add_rival(&evidence->notes.diagnosis, sd_json_variant_by_key(stacks, "rival"),
				&built);
	if (err >= 0)
		err = sd_json_variant_set_field_string(&built, "bug",
						       *evidence->follows.text ?
							       evidence->follows.text :
							       fingerprint_of(built).text);
	if (err < 0)
		return err;
	*report = TAKE(built);
	return 0;
}
