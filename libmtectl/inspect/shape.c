// SPDX-License-Identifier: MIT
/* Decodes the few AArch64 instructions that show a function's fields and calls. */
#include <string.h>

#include "inspect/shape.h"

#define STACK_POINTER 31
/* The bit that tells BL from B. */
#define LINKS 0x80000000U

static struct function_code code_of(const struct inspector *inspector, const Elf64_Sym *symbol)
{
	const uint32_t *first = symbol && elf_symbol_is_function(symbol) ?
					elf_view_code(inspector->view, symbol) :
					NULL;

	if (!first)
		return (struct function_code){};
	return (struct function_code){ symbol->st_value, first,
				       first + symbol->st_size / sizeof(*first) };
}

struct function_code shape_function(const struct inspector *inspector, const char *name)
{
	return code_of(inspector, elf_symbols_find(&inspector->exports, name));
}

struct function_code shape_function_like(const struct inspector *inspector, const char *prefix)
{
	const struct elf_symbols *exports = &inspector->exports;
	size_t length = strlen(prefix);

	for (const Elf64_Sym *symbol = exports->first; symbol < exports->end; symbol++) {
		const char *name = elf_symbol_name(exports, symbol);

		if (elf_symbol_is_function(symbol) && !strncmp(name, prefix, length))
			return code_of(inspector, symbol);
	}
	return (struct function_code){};
}

const uint32_t *shape_find(struct function_code code, uint32_t mask, uint32_t value)
{
	for (const uint32_t *at = code.first; at < code.end; at++)
		if ((*at & mask) == value)
			return at;
	return NULL;
}

static bool accesses(uint32_t instruction, size_t offset, size_t width)
{
	if ((instruction >> 5 & 31) == STACK_POINTER)
		return false;
	/* LDR or STR of a general register, with an unsigned offset. */
	if ((instruction & 0x3f800000) == 0x39000000)
		return 1U << (instruction >> 30) == width &&
		       (instruction >> 10 & 0xfff) * width == offset;
	/* LDP or STP of 64-bit registers. */
	if ((instruction & 0xffa00000) == 0xa9000000 && width == sizeof(uint64_t))
		return offset / width - (instruction >> 15 & 0x3f) < 2;
	return false;
}

bool shape_has_field(struct function_code code, size_t offset, size_t width)
{
	for (const uint32_t *at = code.first; at < code.end; at++)
		if (accesses(*at, offset, width))
			return true;
	return false;
}

bool shape_calls(const struct inspector *inspector, struct function_code code, const char *name)
{
	uint64_t callee = shape_function(inspector, name).address, address = code.address;

	for (const uint32_t *at = code.first; callee && at < code.end;
	     at++, address += sizeof(*at)) {
		uint64_t to = instruction_destination(*at & ~LINKS, address);
		bool is_inside = to - code.address < (code.end - code.first) * sizeof(*at);

		if (to == callee ||
		    (to && !is_inside &&
		     elf_view_destination(inspector->view, &inspector->exports, to) == callee))
			return true;
	}
	return false;
}

void shape_add_wrappers(struct inspector *inspector, const char *first, const char *last,
			size_t limit)
{
	struct function_code upper = shape_function(inspector, last);
	uint64_t start = shape_function(inspector, first).address;
	uint64_t end = upper.address + (upper.end - upper.first) * sizeof(uint32_t);

	if (!start || end - start > limit)
		end = start;
	inspector_add_at(inspector, "pool_wrappers_start", start, 0);
	inspector_add_at(inspector, "pool_wrappers_end", end, 0);
}
