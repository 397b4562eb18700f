// SPDX-License-Identifier: GPL-2.0-or-later
/* The worker exits when it is done, so nothing here is closed. */
#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <libiberty/demangle.h>
#include <string.h>

#include "elf_file.h"
#include "symbols.h"
#include "text.h"

#define MAX_BINARIES 128
#define MAX_INLINED 16
#define LINK_REGISTER 30

struct binary {
	const void *key;
	const char *path;
	Dwfl_Module *module;
	Elf *elf;
	GElf_Addr bias;
	const unsigned char *build_id;
	int build_id_size;
};

struct symbols {
	const struct target *target;
	const char *exe;
	struct binary binaries[MAX_BINARIES];
	size_t count;
};

/* A place, found. */
struct spot {
	const struct binary *binary;
	Dwarf_Addr address;
	uint64_t offset;
};

struct source {
	const char *function, *file;
	int line;
};

static const Dwfl_Callbacks callbacks = { .find_debuginfo = dwfl_standard_find_debuginfo };

struct symbols *symbols_new(const struct target *target, const char *exe)
{
	struct symbols *symbols = calloc(1, sizeof(*symbols));

	if (symbols) {
		symbols->target = target;
		symbols->exe = exe;
	}
	return symbols;
}

/* With @fd -1 the file is opened by @path. */
static const struct binary *load(struct symbols *symbols, const void *key, const char *path, int fd)
{
	struct binary *binary;
	GElf_Addr ignored;
	Dwfl *dwfl;

	for (binary = symbols->binaries; binary < symbols->binaries + symbols->count; binary++)
		if (binary->key == key)
			return binary->elf ? binary : NULL;
	if (symbols->count == MAX_BINARIES || !path)
		return NULL;
	symbols->count++;

	*binary = (struct binary){ .key = key, .path = path };
	dwfl = dwfl_begin(&callbacks);
	binary->module = dwfl_report_elf(dwfl, path, path, fd, 0, true);
	if (!binary->module || dwfl_report_end(dwfl, NULL, NULL))
		return NULL;
	binary->elf = dwfl_module_getelf(binary->module, &binary->bias);
	binary->build_id_size = dwfl_module_build_id(binary->module, &binary->build_id, &ignored);
	return binary->elf ? binary : NULL;
}

static bool has_build_id(const struct binary *binary, const uint8_t *build_id)
{
	return binary && binary->build_id_size > 0 && binary->build_id_size <= BUILD_ID_MAX &&
	       !memcmp(binary->build_id, build_id, binary->build_id_size);
}

static struct spot locate(struct symbols *symbols, struct place place)
{
	const struct object *object = target_object_at(symbols->target, place.address);
	struct spot spot = { .offset = place.offset };
	GElf_Phdr segment;

	if (object) {
		const struct mapping *mapping = maps_find(&symbols->target->maps, place.address);

		spot.offset = place.address - mapping->start + mapping->offset;
		spot.binary = load(symbols, object, mapping->name, object->fd);
	} else if (place.has_build_id) {
		spot.binary = load(symbols, symbols->exe, symbols->exe, -1);
		if (!has_build_id(spot.binary, place.build_id))
			spot.binary = NULL;
	}

	for (size_t i = 0; spot.binary && elf_file_segment(spot.binary->elf, PT_LOAD, i, &segment);
	     i++)
		if (spot.offset - segment.p_offset < segment.p_filesz)
			spot.address = spot.offset - segment.p_offset + segment.p_vaddr +
				       spot.binary->bias;
	/* The call is the instruction before the one that it returns to. */
	spot.address -= place.is_return_address;
	return spot;
}

static int build_id_json(sd_json_variant **result, struct spot spot, const struct place *place)
{
	if (spot.binary && spot.binary->build_id_size > 0)
		return sd_json_variant_new_hex(result, spot.binary->build_id,
					       spot.binary->build_id_size);
	if (place->has_build_id)
		return sd_json_variant_new_hex(result, place->build_id, BUILD_ID_MAX);
	return sd_json_variant_new_null(result);
}

static int append(sd_json_variant **frames, struct spot spot, const struct place *place,
		  struct source source, bool inlined)
{
	__autofree char *demangled =
		source.function ?
			cplus_demangle(source.function, DMGL_PARAMS | DMGL_ANSI | DMGL_AUTO) :
			NULL;
	__autojson sd_json_variant *build_id = NULL, *line = NULL;

	if (build_id_json(&build_id, spot, place) < 0 ||
	    (source.line > 0 && sd_json_variant_new_integer(&line, source.line) < 0))
		return -ENOMEM;
	return sd_json_variant_append_arraybo(
		frames, JSON_PAIR_TEXT("function", demangled ?: source.function),
		JSON_PAIR_TEXT("file", source.file), SD_JSON_BUILD_PAIR_VARIANT("line", line),
		JSON_PAIR_TEXT("object", spot.binary ? spot.binary->path : NULL),
		SD_JSON_BUILD_PAIR_VARIANT("build_id", build_id),
		SD_JSON_BUILD_PAIR_UNSIGNED("offset", spot.offset),
		SD_JSON_BUILD_PAIR_CONDITION(inlined, "inlined", SD_JSON_BUILD_BOOLEAN(true)));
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

/* The scopes that enclose @spot in the compiled code, innermost first. */
static int find_scopes(struct spot spot, Dwarf_Die **unit, Dwarf_Die **scopes)
{
	__autofree Dwarf_Die *lexical = NULL;
	Dwarf_Addr bias;

	*unit = dwfl_module_addrdie(spot.binary->module, spot.address, &bias);
	/* These lead to where an inlined function was defined, not to where it was called. */
	if (!*unit || dwarf_getscopes(*unit, spot.address - bias, &lexical) <= 0)
		return 0;
	return dwarf_getscopes_die(lexical, scopes);
}

/* Without debug information the nearest export may be some other function. */
static const char *symbol_name(struct spot spot)
{
	GElf_Sym symbol;
	GElf_Off offset;
	const char *name = dwfl_module_addrinfo(spot.binary->module, spot.address, &offset, &symbol,
						NULL, NULL, NULL);

	return name && offset < symbol.st_size ? name : NULL;
}

int symbols_append(struct symbols *symbols, struct place place, sd_json_variant **frames)
{
	struct spot spot = locate(symbols, place);
	__autofree Dwarf_Die *scopes = NULL;
	struct source source = {};
	int count = 0, inlined = 0, err = 0;
	Dwarf_Die *unit = NULL;

	if (spot.binary) {
		source.file = dwfl_lineinfo(dwfl_module_getsrc(spot.binary->module, spot.address),
					    NULL, &source.line, NULL, NULL, NULL);
		count = find_scopes(spot, &unit, &scopes);
	}

	for (int i = 0; i < count && err >= 0 && !source.function; i++) {
		if (dwarf_tag(&scopes[i]) == DW_TAG_subprogram) {
			source.function = function_name(&scopes[i]);
		} else if (dwarf_tag(&scopes[i]) == DW_TAG_inlined_subroutine) {
			source.function = function_name(&scopes[i]);
			if (inlined++ < MAX_INLINED)
				err = append(frames, spot, &place, source, true);
			source = call_site(unit, &scopes[i]);
		}
	}
	if (spot.binary && !source.function)
		source.function = symbol_name(spot);
	return err < 0 ? err : append(frames, spot, &place, source, false);
}

bool symbols_is_frameless(struct symbols *symbols, struct place pc)
{
	struct spot spot = locate(symbols, pc);
	__autofree Dwarf_Frame *frame = NULL;
	Dwarf_Op buffer[3], *rule;
	Dwarf_Addr bias;
	Dwarf_CFI *cfi = spot.binary ? dwfl_module_eh_cfi(spot.binary->module, &bias) : NULL;
	size_t length;

	return cfi && !dwarf_cfi_addrframe(cfi, spot.address - bias, &frame) &&
	       !dwarf_frame_register(frame, LINK_REGISTER, buffer, &rule, &length) && !length;
}
