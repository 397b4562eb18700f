// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Adds source lines to a stored fault, from debug files installed since or on another host.
 * It needs no confined worker: it reads only /usr/lib/debug, which only root can write.
 */
#include <limits.h>
#include <string.h>

#include "base/text.h"
#include "cli/resymbolise.h"
#include "elf/elf_file.h"
#include "elf/source_lines.h"

#define MAX_FILES 64

static const Dwfl_Callbacks callbacks = { .find_debuginfo = dwfl_build_id_find_debuginfo };

/* By build ID. Up to MAX_FILES are opened, and stay open until the command ends. */
static Dwfl_Module *open_debug_file(const char *id)
{
	static struct {
		char id[129];
		Dwfl_Module *module;
	} files[MAX_FILES];
	char path[PATH_MAX];
	size_t i = 0;
	Dwfl *dwfl;

	if (!id || strlen(id) < 3 || strlen(id) >= sizeof(files->id) ||
	    id[strspn(id, "0123456789abcdef")])
		return NULL;
	for (; i < MAX_FILES && *files[i].id; i++)
		if (!strcmp(files[i].id, id))
			return files[i].module;
	snprintf(path, sizeof(path), "/" DEBUG_BY_BUILD_ID, id, id + 2);
	if (i == MAX_FILES || access(path, R_OK))
		return NULL;
	strlcpy(files[i].id, id, sizeof(files[i].id));
	dwfl = dwfl_begin(&callbacks);
	files[i].module = dwfl_report_elf(dwfl, path, path, -1, 0, true);
	dwfl_report_end(dwfl, NULL, NULL);
	return files[i].module;
}

/* Appends to @frames what @frame resolves to, inlined callers included, or else @frame itself. */
static int resymbolise_frame(sd_json_variant *frame, sd_json_variant **frames)
{
	GElf_Addr bias = 0, address = json_integer(frame, "address");
	Dwfl_Module *module;
	GElf_Phdr first;
	Elf *elf;

	if (json_string(frame, "file") || json_boolean(frame, "inlined"))
		return sd_json_variant_append_array(frames, frame);
	module = open_debug_file(json_string(frame, "build_id"));
	elf = dwfl_module_getelf(module, &bias);
	if (!elf)
		return sd_json_variant_append_array(frames, frame);

	/*
	 * Without an address the frame has only a file offset, and a debug file's segments have
	 * lost theirs. It can be translated only if the code is in the first segment, at offset 0.
	 */
	if (!address && elf_file_segment(elf, PT_LOAD, 0, &first) && first.p_flags & PF_X)
		address = first.p_vaddr + json_integer(frame, "offset");
	if (!address)
		return sd_json_variant_append_array(frames, frame);
	return source_lines_append(module, address + bias, frame, frames);
}

static int resymbolise_stack(sd_json_variant **fault, const char *field)
{
	sd_json_variant *stack = sd_json_variant_by_key(*fault, field);
	__autojson sd_json_variant *frames = NULL;

	for (size_t i = 0; i < json_length(stack); i++) {
		int err = resymbolise_frame(sd_json_variant_by_index(stack, i), &frames);

		if (err < 0)
			return err;
	}
	return frames ? sd_json_variant_set_field(fault, field, frames) : 0;
}

int resymbolise_fault(sd_json_variant **fault)
{
	static const char *const fields[] = { "stack", "alloc_stack", "free_stack" };

	for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
		int err = resymbolise_stack(fault, fields[i]);

		if (err < 0)
			return err;
	}
	return 0;
}
