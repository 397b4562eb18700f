// SPDX-License-Identifier: MIT
/*
 * Recognises PostgreSQL, and checks that its memory contexts are as postgresql_hooks.c expects.
 * Each type of context has a table of methods. The tables have no symbols, so they are found
 * through the code that puts their addresses into a new context.
 */
#include <string.h>

#include "adapters/postgresql.h"
#include "adapters/table.h"
#include "inspect/shape.h"

#define REGISTERS 32
#define ZERO_REGISTER 31
/* mcxt.c has about 5 KiB of code. If it spreads further, other code lies in between. */
#define MAX_WRAPPER_BYTES 8192
#define MAX_METHOD_IDS 16

static const char *const wrappers[] = {
	"MemoryContextAlloc",
	"MemoryContextAllocAligned",
	"MemoryContextAllocExtended",
	"MemoryContextAllocHuge",
	"MemoryContextAllocZero",
	"MemoryContextAllocZeroAligned",
	"MemoryContextDelete",
	"MemoryContextDeleteChildren",
	"MemoryContextReset",
	"MemoryContextResetChildren",
	"MemoryContextResetOnly",
	"MemoryContextStrdup",
	"palloc",
	"palloc0",
	"palloc0_mul",
	"palloc_aligned",
	"palloc_extended",
	"palloc_mul",
	"palloc_mul_extended",
	"pchomp",
	"pfree",
	"pnstrdup",
	"pstrdup",
	"repalloc",
	"repalloc0",
	"repalloc_extended",
	"repalloc_huge",
	"repalloc_mul",
	"repalloc_mul_extended",
	NULL,
};

static const struct context_type {
	const char *prefix, *create, *alloc;
	unsigned int since;
} context_types[] = {
	{ "AllocSet", "AllocSetContextCreateInternal", "AllocSetAlloc", 13 },
	{ "Generation", "GenerationContextCreate", "GenerationAlloc", 13 },
	{ "Slab", "SlabContextCreate", "SlabAlloc", 13 },
	{ "Bump", "BumpContextCreate", "BumpAlloc", 17 },
};

struct version_search {
	unsigned int *version;
};

/* What "postgres --version" prints. */
static bool find_version(const void *piece, size_t size, const void *data)
{
	static const char banner[] = "postgres (PostgreSQL) ";
	const struct version_search *search = data;
	const char *at = size > 2 ? memmem(piece, size - 2, banner, sizeof(banner) - 1) : NULL;

	if (!at)
		return false;
	at += sizeof(banner) - 1;
	*search->version = (at[0] - '0') * 10 + at[1] - '0';
	return true;
}

static bool is_tested_version(unsigned int version)
{
	return version == 13 || version == 15 || version == 17 || version == 18;
}

/* Whether a STR or STP stores the 64-bit register @source at @offset from the first argument. */
static bool stores(struct function_code code, unsigned int source, size_t offset)
{
	for (size_t i = 0; i < shape_length(code); i++) {
		uint32_t word = code.first[i];
		size_t pair_offset = (word >> 15 & 0x7f) * sizeof(uint64_t);

		if (word == (0xf9000000 | offset / sizeof(uint64_t) << 10 | source))
			return true;
		if ((word & 0xffc003e0) == 0xa9000000 &&
		    ((pair_offset == offset && word % REGISTERS == source) ||
		     (pair_offset + sizeof(uint64_t) == offset &&
		      (word >> 10) % REGISTERS == source)))
			return true;
	}
	return false;
}

static bool stores_byte(struct function_code code, size_t offset)
{
	for (size_t i = 0; i < shape_length(code); i++)
		if ((code.first[i] & -REGISTERS) == (0x39000000 | offset << 10))
			return true;
	return false;
}

/* MemoryContextCreate(node, tag, methods, parent, name) fills in the head of every context. */
static bool has_known_contexts(const struct inspector *inspector)
{
	struct function_code create = shape_function(inspector, "MemoryContextCreate");

	return stores_byte(create, offsetof(struct memory_context, is_reset)) &&
	       stores(create, ZERO_REGISTER, offsetof(struct memory_context, mem_allocated)) &&
	       stores(create, 3, offsetof(struct memory_context, parent)) &&
	       stores(create, 4, offsetof(struct memory_context, name));
}

/* The @count words at @address, if that is data and each of them points to code. */
static const uint64_t *functions_at(const struct elf_view *view, uint64_t address, size_t count)
{
	const uint64_t *words = elf_view_data_at(view, address, count * sizeof(*words));

	for (size_t i = 0; words && i < count; i++)
		if (!elf_view_code_at(view, words[i], sizeof(uint32_t)))
			return NULL;
	return words;
}

/* The next address from instruction @index on that an ADRP and an ADD make, or 0. */
static uint64_t next_address(struct function_code code, size_t *index, uint64_t pages[REGISTERS])
{
	while (*index < shape_length(code)) {
		uint64_t pc = code.address + *index * sizeof(uint32_t);
		uint32_t word = code.first[(*index)++];
		uint64_t base = pages[(word >> 5) % REGISTERS];

		if ((word & 0x9f000000) == 0x90000000)
			pages[word % REGISTERS] = instruction_page(word, pc);
		else if ((word & 0xffc00000) == 0x91000000 && base)
			return base + (word >> 10 & 0xfff);
	}
	return 0;
}

/* Before 16 the methods are static, and each type's constructor refers to its own table. */
static bool add_static_alloc(struct inspector *inspector, const struct context_type *type)
{
	const size_t count = sizeof(struct methods_13) / sizeof(uint64_t);
	struct function_code create = shape_function(inspector, type->create);
	uint64_t pages[REGISTERS] = {}, address, alloc = 0;
	size_t index = 0;

	while ((address = next_address(create, &index, pages))) {
		const uint64_t *table = functions_at(inspector->view, address, count);

		if (table && alloc && table[0] != alloc)
			return false;
		if (table)
			alloc = table[0];
	}
	return alloc && inspector_add_at(inspector, type->alloc, alloc, 2 * sizeof(uint32_t));
}

/* In the order of struct methods_16. */
static const char *const method_names[] = {
	"Alloc",	   "Free",	    "Realloc", "Reset", "Delete",
	"GetChunkContext", "GetChunkSpace", "IsEmpty", "Stats",
};

/* Whether the row at @address has the functions that begin with @prefix, and 0 for the others. */
static bool is_row_of(const struct inspector *inspector, uint64_t address, const char *prefix)
{
	const uint64_t *row = elf_view_data_at(inspector->view, address, sizeof(struct methods_16));
	char name[HEAP_HOOK_NAME];

	for (size_t i = 0; row && i < ARRAY_SIZE(method_names); i++) {
		stpcpy(stpcpy(name, prefix), method_names[i]);
		if (row[i] != shape_function(inspector, name).address)
			return false;
	}
	return row;
}

/* From 16 on there is one table, and a chunk's header has the number of its row. Else -1. */
static int find_method_id(const struct inspector *inspector, const char *prefix)
{
	struct function_code create = shape_function(inspector, "MemoryContextCreate");
	uint64_t pages[REGISTERS] = {}, table;
	size_t index = 0;

	while ((table = next_address(create, &index, pages)))
		for (int id = 0; id < MAX_METHOD_IDS; id++)
			if (is_row_of(inspector, table + id * sizeof(struct methods_16), prefix))
				return id;
	return -1;
}

static bool add_required(struct inspector *inspector, const char *const *hooks)
{
	for (; *hooks; hooks++)
		if (!inspector_add(inspector, "", *hooks))
			return false;
	return true;
}

static bool add_chunk_methods(struct inspector *inspector, unsigned int version)
{
	int id = find_method_id(inspector, "AlignedAlloc");

	return id >= 0 && inspector_add_value(inspector, "postgresql_method_id", id) &&
	       add_required(inspector,
			    NAMES("AlignedAllocFree", "AlignedAllocRealloc",
				  "AlignedAllocGetChunkContext", "AlignedAllocGetChunkSpace")) &&
	       (version < 17 || inspector_add(inspector, "", "MemoryContextAllocationFailure"));
}

static bool add_alloc(struct inspector *inspector, const struct context_type *type,
		      unsigned int version)
{
	if (version < 16)
		return add_static_alloc(inspector, type);
	return find_method_id(inspector, type->prefix) >= 0 &&
	       inspector_add(inspector, "", type->alloc);
}

static void add_wrappers(struct inspector *inspector)
{
	uint64_t start = UINT64_MAX, end = 0;

	for (const char *const *name = wrappers; *name; name++) {
		struct function_code code = shape_function(inspector, *name);

		if (shape_length(code) && code.address < start)
			start = code.address;
		if (shape_length(code) && code.address >= end)
			end = code.address + shape_length(code) * sizeof(uint32_t);
	}
	inspector_add_at(inspector, "postgresql_wrappers", start, 0);
	inspector_add_at(inspector, "postgresql_wrappers_end",
			 end - start <= MAX_WRAPPER_BYTES ? end : start, 0);
}

static enum adapter_verdict inspect(struct inspector *inspector)
{
	unsigned int version = 0;

	elf_view_search(inspector->view, false, find_version, &(struct version_search){ &version });
	/* A build with assertions has MemoryContextCheck(), another method, and longer headers. */
	if (!is_tested_version(version) || !has_known_contexts(inspector) ||
	    shape_function(inspector, "MemoryContextCheck").first)
		return ADAPTER_MISFIT;

	inspector_add_value(inspector, "postgresql_version", version);
	add_wrappers(inspector);
	if (!add_required(inspector, NAMES("CurrentMemoryContext", "pg_snprintf", "pfree",
					   "palloc0", "AllocSetContextCreateInternal")) ||
	    (version >= 16 && !add_chunk_methods(inspector, version)))
		return ADAPTER_MISFIT;
	/* Only these hand out chunks, so they come last. */
	for (size_t i = 0; i < ARRAY_SIZE(context_types); i++)
		if (version >= context_types[i].since &&
		    !add_alloc(inspector, &context_types[i], version))
			return ADAPTER_MISFIT;
	return ADAPTER_FITS;
}

const struct adapter postgresql_adapter = {
	.name = "PostgreSQL",
	.role = ADAPTER_SERVER,
	.symbols = NAMES("AllocSetContextCreate"),
	.inspect = inspect,
	.allocator_functions = wrappers,
	.programs = NAMES("postgres"),
	.own_memory = "memory contexts and shared buffers",
	.other_memory = "shared buffers",
	.own_memory_is_in_small_blocks = true,
};
