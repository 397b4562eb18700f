// SPDX-License-Identifier: GPL-2.0-or-later
/* Only files under /usr/lib/debug are read, and root put those there. */
#include <limits.h>
#include <string.h>

#include "base/text.h"
#include "cli/resymbolise.h"
#include "elf/elf_file.h"
#include "elf/source_lines.h"

#define MAX_FILES 64

static const Dwfl_Callbacks callbacks = { .find_debuginfo = dwfl_build_id_find_debuginfo };

/* They stay open until the command ends. */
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

static int resymbolise_frame(sd_json_variant *frame, sd_json_variant **frames)
{
	Dwfl_Module *module = json_string(frame, "file") || json_boolean(frame, "inlined") ?
				      NULL :
				      open_debug_file(json_string(frame, "build_id"));
	GElf_Addr bias = 0, address = json_integer(frame, "address");
	Elf *elf = dwfl_module_getelf(module, &bias);
	GElf_Phdr first;

	/* A debug file has lost its offsets, so one is of use only if the code begins the file. */
	if (elf && !address && elf_file_segment(elf, PT_LOAD, 0, &first) && first.p_flags & PF_X)
		address = first.p_vaddr + json_integer(frame, "offset");
	if (!elf || !address)
		return sd_json_variant_append_array(frames, frame);
	return source_lines_append(module, address + bias, frame, frames);
}

int resymbolise_fault(sd_json_variant **fault)
{
	static const char *const names[] = { "stack", "alloc_stack", "free_stack" };
	int err = 0;

	for (size_t i = 0; i < ARRAY_SIZE(names) && err >= 0; i++) {
		sd_json_variant *stack = sd_json_variant_by_key(*fault, names[i]);
		__autojson sd_json_variant *frames = NULL;

		for (size_t j = 0; j < json_length(stack) && err >= 0; j++)
			err = resymbolise_frame(sd_json_variant_by_index(stack, j), &frames);
		if (frames && err >= 0)
			err = sd_json_variant_set_field(fault, names[i], frames);
	}
	return err;
}
