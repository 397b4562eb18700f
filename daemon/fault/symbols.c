// SPDX-License-Identifier: GPL-2.0-or-later
/* Looks addresses up with libdw. A worker serves one such job and exits, so nothing is closed. */
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "base/text.h"
#include "elf/elf_file.h"
#include "elf/source_lines.h"
#include "fault/symbols.h"

#define MAX_BINARIES 128
#define LINK_REGISTER 30
#define DELETED " (deleted)"

struct binary {
	const struct object *object;
	Dwfl_Module *module;
	Elf *elf;
	GElf_Addr bias;
	sd_json_variant *build_id;
	int root;
};

struct symbols {
	const struct target *target;
	const struct fault_record *record;
	struct binary binaries[MAX_BINARIES];
	size_t count;
};

/* Where an address of the target lies. */
struct location {
	const struct mapping *mapping;
	const struct binary *binary;
	const struct bpf_stack_build_id *recorded;
	GElf_Addr address; /* as the file has it */
	uint64_t offset;
};

/* A container brings its own debug files. libdw asks again, later, for a shared DWARF file. */
static int find_debug_file(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
			   const char *file, const char *link, GElf_Word crc, char **found)
{
	struct binary *binary = *data;
	const char *id = sd_json_variant_string(binary->build_id);
	int fd = dwfl_standard_find_debuginfo(module, data, name, base, file, link, crc, found);
	char path[PATH_MAX];

	if (fd < 0 && binary->root >= 0 && id && strlen(id) > 2) {
		snprintf(path, sizeof(path), DEBUG_BY_BUILD_ID, id, id + 2);
		fd = openat(binary->root, path, O_RDONLY | O_NONBLOCK);
	}
	binary->root = -1;
	return fd;
}

static const Dwfl_Callbacks callbacks = { .find_debuginfo = find_debug_file };

struct symbols *symbols_new(const struct target *target, const struct fault_record *record)
{
	struct symbols *symbols = calloc(1, sizeof(*symbols));

	if (symbols) {
		symbols->target = target;
		symbols->record = record;
	}
	return symbols;
}

static const struct bpf_stack_build_id *find_recorded(const struct fault_record *record,
						      uint64_t start, uint64_t end)
{
	for (size_t i = 0; i < record->depth && i < RECORD_FRAMES; i++)
		if (record->frames[i] >= start && record->frames[i] < end &&
		    record->places[i].status == BPF_STACK_BUILD_ID_VALID)
			return &record->places[i];
	return NULL;
}

/* A file that is opened by its name must prove to be the one that was mapped. */
static bool open_binary(struct binary *binary, const struct bpf_stack_build_id *recorded)
{
	const struct mapping *code = binary->object->code;
	bool by_name = binary->object->fd < 0;
	int fd = by_name ? open(code->name, O_RDONLY | O_NONBLOCK) : binary->object->fd, size;
	const unsigned char *id;
	struct stat status;
	GElf_Addr ignored;
	void **data;
	Dwfl *dwfl;

	if (fd < 0 || fstat(fd, &status) || !S_ISREG(status.st_mode))
		return false;
	dwfl = dwfl_begin(&callbacks);
	binary->module = dwfl_report_elf(dwfl, code->name, code->name, fd, 0, true);
	if (!binary->module || dwfl_report_end(dwfl, NULL, NULL))
		return false;
	dwfl_module_info(binary->module, &data, NULL, NULL, NULL, NULL, NULL, NULL);
	*data = binary;
	size = dwfl_module_build_id(binary->module, &id, &ignored);
	if (size > 0)
		sd_json_variant_new_hex(&binary->build_id, id, size);
	if (by_name && recorded)
		return size > 0 && size <= BPF_BUILD_ID_SIZE &&
		       !memcmp(id, recorded->build_id, size);
	return !by_name || status.st_ino == code->inode;
}

static const struct binary *load(struct symbols *symbols, const struct object *object,
				 const struct bpf_stack_build_id *recorded)
{
	struct binary *binary;

	for (binary = symbols->binaries; binary < symbols->binaries + symbols->count; binary++)
		if (binary->object == object)
			return binary->elf ? binary : NULL;
	if (symbols->count == MAX_BINARIES || !object->code->name)
		return NULL;
	symbols->count++;

	*binary = (struct binary){ .object = object, .root = symbols->target->root };
	if (open_binary(binary, recorded))
		binary->elf = dwfl_module_getelf(binary->module, &binary->bias);
	return binary->elf ? binary : NULL;
}

static struct location locate(struct symbols *symbols, uint64_t address)
{
	const struct object *object = target_object_at(symbols->target, address);
	struct location location = { .mapping = maps_find(&symbols->target->maps, address) };
	GElf_Phdr segment;

	if (!location.mapping) {
		location.recorded = find_recorded(symbols->record, address, address + 1);
		location.offset = location.recorded ? location.recorded->offset : 0;
		return location;
	}
	location.recorded =
		find_recorded(symbols->record, location.mapping->start, location.mapping->end);
	location.offset = address - location.mapping->start + location.mapping->offset;
	location.binary = object ? load(symbols, object, location.recorded) : NULL;
	for (size_t i = 0;
	     location.binary && elf_file_segment(location.binary->elf, PT_LOAD, i, &segment); i++)
		if (location.offset - segment.p_offset < segment.p_filesz)
			location.address = location.offset - segment.p_offset + segment.p_vaddr;
	return location;
}

/* Only files have names worth keeping: a program may put anything in those of other mappings. */
static char *object_name(const struct mapping *mapping)
{
	size_t length;

	if (!mapping || !mapping->name || (!mapping->inode && strcmp(mapping->name, "[vdso]") != 0))
		return NULL;
	length = strlen(mapping->name);
	if (length > strlen(DELETED) && !strcmp(mapping->name + length - strlen(DELETED), DELETED))
		length -= strlen(DELETED);
	return strndup(mapping->name, length);
}

int symbols_append(struct symbols *symbols, uint64_t address, bool is_return_address,
		   sd_json_variant **frames)
{
	/* The call is the instruction before the one that it returns to. */
	struct location location = locate(symbols, address - (is_return_address ? 4 : 0));
	const struct binary *binary = location.binary;
	__autojson sd_json_variant *frame = NULL, *recorded = NULL;
	__autofree char *object = object_name(location.mapping);

	if (!location.mapping && is_return_address) {
		location = locate(symbols, address);
		location.offset -= location.offset ? 4 : 0;
		binary = NULL;
	}
	if ((location.recorded && sd_json_variant_new_hex(&recorded, location.recorded->build_id,
							  BPF_BUILD_ID_SIZE) < 0) ||
	    sd_json_buildo(
		    &frame, JSON_PAIR_TEXT("object", object),
		    SD_JSON_BUILD_PAIR_VARIANT("build_id", binary ? binary->build_id : recorded),
		    SD_JSON_BUILD_PAIR_UNSIGNED("offset", location.offset),
		    SD_JSON_BUILD_PAIR_CONDITION(!!binary, "address",
						 SD_JSON_BUILD_UNSIGNED(location.address)),
		    JSON_PAIR_TEXT("symbol",
				   binary ? elf_file_function_at(binary->elf, location.address) :
					    NULL)) < 0)
		return -ENOMEM;
	return source_lines_append(binary ? binary->module : NULL,
				   binary ? location.address + binary->bias : 0, frame, frames);
}

bool symbols_is_frameless(struct symbols *symbols, uint64_t pc)
{
	struct location location = locate(symbols, pc);
	__autofree Dwarf_Frame *frame = NULL;
	Dwarf_Op buffer[3], *rule;
	Dwarf_Addr bias;
	Dwarf_CFI *cfi =
		location.binary ? dwfl_module_eh_cfi(location.binary->module, &bias) : NULL;
	size_t length;

	return cfi &&
	       !dwarf_cfi_addrframe(cfi, location.address + location.binary->bias - bias, &frame) &&
	       !dwarf_frame_register(frame, LINK_REGISTER, buffer, &rule, &length) && !length;
}
