// SPDX-License-Identifier: MIT
/*
 * A jemalloc that a server carries beside the C library's allocator, under other names: Redis's
 * and DuckDB's. One way round the hooks would hand it a block of ours, so in doubt it is left alone.
 */
#include <string.h>

#include "adapters/table.h"
#include "hooks/slots.h"

/* The entry points that only a bundled jemalloc has: those that take blocks, and those that give. */
#define TAKING_HOOKS(X) X(free_default) X(free_with_usize) X(get_defrag_hint)
#define GIVING_HOOKS(X) \
	X(realloc_with_usize) X(calloc_with_usize) X(malloc_with_usize) X(malloc_default)

static const struct bundler {
	const char *prefix;
	/* Only this server's jemalloc has it. Valkey's lacks it, and asks mallctl about blocks. */
	const char *marker;
	/* Part of the name of every function that calls jemalloc. */
	const char *callers;
	/* It exports just its interface, so a function that we do not know is a new way in. */
	bool hides_insides;
} bundlers[] = {
	{ "duckdb_je_", "duckdb_je_mallocx", "Allocat", false },
	{ "je_", "je_get_defrag_hint", "", true },
};

static const char *const hooked[] = { TAKING_HOOKS(HOOK_NAME) HEAP_BLOCK_HOOKS(HOOK_NAME)
					      GIVING_HOOKS(HOOK_NAME) };
static const char *const harmless[] = { "malloc_stats_print" };

static size_t index_of(const char *name, const char *const *names, size_t count)
{
	size_t i = 0;

	while (i < count && strcmp(name, names[i]) != 0)
		i++;
	return i;
}

static const struct bundler *find_bundler(const struct elf_symbols *table)
{
	for (size_t i = 0; i < ARRAY_SIZE(bundlers); i++)
		if (elf_symbols_find(table, bundlers[i].marker))
			return &bundlers[i];
	return NULL;
}

/* Without the prefix, or NULL if the symbol is not one of jemalloc's functions. */
static const char *plain_name(const struct bundler *bundler, const struct elf_symbols *table,
			      const Elf64_Sym *symbol)
{
	const char *name = elf_symbol_name(table, symbol);
	size_t length = strlen(bundler->prefix);

	return elf_symbol_is_function(symbol) && !strncmp(name, bundler->prefix, length) ?
		       name + length :
		       NULL;
}

/* Where jemalloc's code lies, and where it may be entered. */
struct entries {
	uint64_t starts[ARRAY_SIZE(hooked) + ARRAY_SIZE(harmless)];
	uint64_t low, high;
};

static bool is_inside(const struct entries *entries, uint64_t address)
{
	if (address < entries->low || address >= entries->high)
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(entries->starts); i++)
		if (entries->starts[i] == address)
			return false;
	return true;
}

/* As it does if link-time optimisation has inlined or cloned one of jemalloc's functions. */
static bool branches_inside(const struct elf_view *view, const struct elf_symbols *table,
			    const Elf64_Sym *function, const struct entries *entries,
			    bool through_stubs)
{
	const uint32_t *code = elf_view_code(view, function);

	for (size_t i = 0; code && i < function->st_size / 4; i++) {
		uint64_t target;

		if ((code[i] & 0x7c000000) != 0x14000000) /* b, bl */
			continue;
		target = function->st_value + 4 * i + ((int32_t)(code[i] << 6) >> 4);
		if (through_stubs && target - function->st_value >= function->st_size)
			target = elf_view_destination(view, table, target);
		if (is_inside(entries, target))
			return true;
	}
	return false;
}

static bool list_entries(const struct elf_symbols *table, const struct bundler *bundler,
			 struct entries *entries)
{
	for (const Elf64_Sym *symbol = table->first; symbol < table->end; symbol++) {
		const char *name = plain_name(bundler, table, symbol);
		size_t index;

		if (!name)
			continue;
		if (symbol->st_value + symbol->st_size > entries->high)
			entries->high = symbol->st_value + symbol->st_size;
		index = index_of(name, hooked, ARRAY_SIZE(hooked));
		if (index < ARRAY_SIZE(hooked) && symbol->st_value < entries->low)
			entries->low = symbol->st_value;
		if (index == ARRAY_SIZE(hooked))
			index += index_of(name, harmless, ARRAY_SIZE(harmless));
		if (index < ARRAY_SIZE(entries->starts))
			entries->starts[index] = symbol->st_value;
		else if (bundler->hides_insides)
			return false;
	}
	return true;
}

static bool is_closed(const struct elf_view *view, const struct elf_symbols *table,
		      const struct bundler *bundler)
{
	struct entries entries = { .low = UINT64_MAX };

	if (!list_entries(table, bundler, &entries))
		return false;
	for (const Elf64_Sym *symbol = table->first; symbol < table->end; symbol++)
		if (elf_symbol_is_function(symbol) &&
		    strstr(elf_symbol_name(table, symbol), bundler->callers) &&
		    !plain_name(bundler, table, symbol) &&
		    branches_inside(view, table, symbol, &entries, !bundler->hides_insides))
			return false;
	return true;
}

static enum adapter_verdict inspect(struct inspector *inspector)
{
	const struct bundler *bundler = find_bundler(&inspector->exports);

	if (!bundler)
		return ADAPTER_ABSENT;
	if (!is_closed(inspector->view, &inspector->exports, bundler))
		return ADAPTER_MISFIT;
	inspector_add_all(inspector, bundler->prefix, hooked, ARRAY_SIZE(hooked));
	if (!inspector_has_allocator(inspector) || !inspector_has(inspector, "mallctl") ||
	    !inspector_has(inspector, "mallctlbymib") ||
	    !inspector_has(inspector, "mallctlnametomib"))
		return ADAPTER_MISFIT;
	return ADAPTER_FITS;
}

const struct adapter bundled_jemalloc_adapter = {
	.name = "bundled jemalloc",
	.symbols = NAMES("duckdb_je_mallocx", "je_get_defrag_hint"),
	.inspect = inspect,
};

#ifdef IN_HEAP
#include <malloc.h>

#include "hooks/entry.h"

enum {
	BEFORE_OWN_SLOTS = COMMON_SLOTS - 1,
	TAKING_HOOKS(HOOK_SLOT) GIVING_HOOKS(HOOK_SLOT)
};

void *malloc_default(size_t size);
void free_default(void *pointer);
void *malloc_with_usize(size_t size, size_t *usable);
void *calloc_with_usize(size_t count, size_t size, size_t *usable);
void *realloc_with_usize(void *pointer, size_t size, size_t *old_usable, size_t *usable);
void free_with_usize(void *pointer, size_t *usable);
int get_defrag_hint(void *pointer);

/*
 * DuckDB has the fast paths of malloc() and free() inlined, and these are the rest.
 * Nothing refills the first any more, and the second does not know our addresses.
 */
static void *hook_malloc_default(size_t size, const uintptr_t *next)
{
	return allocate(size, MTECTL_GRANULE, THIS_FRAME) ?: NEXT(malloc_default)(size);
}
HOOK(malloc_default, 1);

static void hook_free_default(void *pointer, const uintptr_t *next)
{
	if (heap_owns(pointer))
		release_call(pointer);
	else
		NEXT(free_default)(pointer);
}
HOOK(free_default, 1);

/* Redis has added all that follows. */
static void *sized(void *block, size_t size, size_t *usable)
{
	if (block && usable)
		*usable = size + !size;
	return block;
}

static void *hook_malloc_with_usize(size_t size, size_t *usable, const uintptr_t *next)
{
	return sized(allocate(size, MTECTL_GRANULE, THIS_FRAME), size, usable) ?:
		       NEXT(malloc_with_usize)(size, usable);
}
HOOK(malloc_with_usize, 2);

static void *hook_calloc_with_usize(size_t count, size_t size, size_t *usable,
				    const uintptr_t *next)
{
	void *pointer = NULL;
	size_t total;

	if (!__builtin_mul_overflow(count, size, &total))
		pointer = sized(allocate(total, MTECTL_GRANULE, THIS_FRAME), total, usable);
	return pointer ?: NEXT(calloc_with_usize)(count, size, usable);
}
HOOK(calloc_with_usize, 3);

static size_t size_of(void *pointer, const uintptr_t *next)
{
	if (heap_owns(pointer))
		return usable_size(pointer);
	return pointer ? NEXT(malloc_usable_size)(pointer) : 0;
}

static void *hook_realloc_with_usize(void *pointer, size_t size, size_t *old_usable, size_t *usable,
				     const uintptr_t *next)
{
	size_t old_size = size_of(pointer, next);
	void *moved = hook_realloc(pointer, size, next);

	if (old_usable)
		*old_usable = old_size;
	if (usable)
		*usable = size_of(moved, next);
	return moved;
}
HOOK(realloc_with_usize, 4);

static void hook_free_with_usize(void *pointer, size_t *usable, const uintptr_t *next)
{
	if (!heap_owns(pointer)) {
		NEXT(free_with_usize)(pointer, usable);
		return;
	}
	if (usable)
		*usable = usable_size(pointer);
	release_call(pointer);
}
HOOK(free_with_usize, 2);

/* Redis moves the block if this says so, through mallocx() and dallocx() with MALLOCX_TCACHE_NONE. */
static int hook_get_defrag_hint(void *pointer, const uintptr_t *next)
{
	return heap_owns(pointer) ? block_is_worth_moving(pointer) : NEXT(get_defrag_hint)(pointer);
}
HOOK(get_defrag_hint, 1);
#endif
