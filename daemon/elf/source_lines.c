// SPDX-License-Identifier: GPL-2.0-or-later
/* Turns an address into functions, files and lines, with libdw. */
#include <dwarf.h>
#include <errno.h>
#include <libiberty/demangle.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "elf/source_lines.h"

#define MAX_INLINED 16

struct source {
	const char *function, *file;
	int line;
};

static int append(sd_json_variant **frames, sd_json_variant *place, struct source source,
		  bool inlined)
{
	__autofree char *demangled =
		source.function ?
			cplus_demangle(source.function, DMGL_PARAMS | DMGL_ANSI | DMGL_AUTO) :
			NULL;
	__autojson sd_json_variant *frame = sd_json_variant_ref(place), *line = NULL;

	if ((source.line > 0 && sd_json_variant_new_integer(&line, source.line) < 0) ||
	    sd_json_variant_merge_objectbo(
		    &frame, JSON_PAIR_TEXT("function", demangled ?: source.function),
		    JSON_PAIR_TEXT("file", source.file), SD_JSON_BUILD_PAIR_VARIANT("line", line),
		    SD_JSON_BUILD_PAIR_CONDITION(inlined, "inlined", SD_JSON_BUILD_BOOLEAN(true))) <
		    0)
		return -ENOMEM;
	return sd_json_variant_append_array(frames, frame);
}

static const char *function_name(Dwarf_Die *function)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr_integrate(function, DW_AT_linkage_name, &attribute)) ?:
		       dwarf_formstring(dwarf_attr_integrate(function, DW_AT_name, &attribute));
}

static struct source call_site(Dwarf_Die *unit, Dwarf_Die *inlined)
{
	struct source source = {};
	Dwarf_Attribute attribute;
	Dwarf_Files *files;
	Dwarf_Word value;

	if (!dwarf_formudata(dwarf_attr(inlined, DW_AT_call_file, &attribute), &value) &&
	    !dwarf_getsrcfiles(unit, &files, NULL))
		source.file = dwarf_filesrc(files, value, NULL, NULL);
	if (!dwarf_formudata(dwarf_attr(inlined, DW_AT_call_line, &attribute), &value))
		source.line = (int)value;
	return source;
}

/* The scopes that enclose @address in the compiled code, innermost first. */
static int find_scopes(Dwfl_Module *module, Dwarf_Addr address, Dwarf_Die **unit,
		       Dwarf_Die **scopes)
{
	__autofree Dwarf_Die *lexical = NULL;
	Dwarf_Addr bias;

	*unit = dwfl_module_addrdie(module, address, &bias);
	/* These lead to where an inlined function was defined, not to where it was called. */
	if (!*unit || dwarf_getscopes(*unit, address - bias, &lexical) <= 0)
		return 0;
	return dwarf_getscopes_die(lexical, scopes);
}

/* Without debug information the nearest export may be some other function. */
static const char *symbol_name(Dwfl_Module *module, Dwarf_Addr address)
{
	GElf_Sym symbol;
	GElf_Off offset;
	const char *name =
		dwfl_module_addrinfo(module, address, &offset, &symbol, NULL, NULL, NULL);

	return name && offset < symbol.st_size ? name : NULL;
}

int source_lines_append(Dwfl_Module *module, Dwarf_Addr address, sd_json_variant *frame,
			sd_json_variant **frames)
{
	__autofree Dwarf_Die *scopes = NULL;
	struct source source = {};
	int count = 0, inlined = 0, err = 0;
	Dwarf_Die *unit = NULL;

	if (module) {
		source.file = dwfl_lineinfo(dwfl_module_getsrc(module, address), NULL, &source.line,
					    NULL, NULL, NULL);
		count = find_scopes(module, address, &unit, &scopes);
	}

	for (int i = 0; i < count && err >= 0 && !source.function; i++) {
		if (dwarf_tag(&scopes[i]) == DW_TAG_subprogram) {
			source.function = function_name(&scopes[i]);
		} else if (dwarf_tag(&scopes[i]) == DW_TAG_inlined_subroutine) {
			source.function = function_name(&scopes[i]);
			if (inlined++ < MAX_INLINED)
				err = append(frames, frame, source, true);
			source = call_site(unit, &scopes[i]);
		}
	}
	if (module && !source.function)
		source.function = symbol_name(module, address);
	return err < 0 ? err : append(frames, frame, source, false);
}
