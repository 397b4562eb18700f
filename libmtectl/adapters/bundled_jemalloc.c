// SPDX-License-Identifier: MIT
/* One way round the hooks would hand jemalloc a block of ours, so in doubt it is left alone. */
#include <string.h>

#include "adapters/bundled_jemalloc.h"

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define NAME_OF(name) #name,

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

static const char *const hooked[] = { HEAP_BUNDLED_HOOKS(NAME_OF) };
static const char *const harmless[] = { "mallctlbymib", "mallctlnametomib", "malloc_stats_print" };

static size_t index_of(const char *name, const char *const *names, size_t count)
{
	size_t i = 0;

	while (i < count && strcmp(name, names[i]) != 0)
		i++;
	return i;
}

static const struct bundler *find_bundler(const struct elf_symbols *table)
{
	for (const Elf64_Sym *symbol = table->first; symbol < table->end; symbol++) {
		const char *name = elf_symbol_name(table, symbol);

		for (size_t i = 0; i < ARRAY_SIZE(bundlers); i++)
			if (*name == *bundlers[i].marker && !strcmp(name, bundlers[i].marker) &&
			    elf_symbol_is_function(symbol))
				return &bundlers[i];
	}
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

void bundled_find(const struct elf_view *view, const struct elf_symbols *table,
		  const Elf64_Sym *symbols[HEAP_HOOK_COUNT])
{
	const struct bundler *bundler = find_bundler(table);
	const Elf64_Sym *found[HEAP_HOOK_COUNT + 1] = {};

	if (!bundler || !is_closed(view, table, bundler))
		return;
	for (const Elf64_Sym *symbol = table->first; symbol < table->end; symbol++) {
		const char *name = plain_name(bundler, table, symbol);

		if (name)
			found[HEAP_FIRST_BUNDLED + index_of(name, hooked, ARRAY_SIZE(hooked))] =
				symbol;
	}
	/* The hooks call these, whichever of the others the program uses. */
	if (found[HOOK_bundled_malloc] && found[HOOK_bundled_realloc] && found[HOOK_bundled_free] &&
	    found[HOOK_bundled_posix_memalign] && found[HOOK_bundled_mallctl] &&
	    found[HOOK_bundled_malloc_usable_size])
		for (size_t hook = HEAP_FIRST_BUNDLED; hook < HEAP_HOOK_COUNT; hook++)
			symbols[hook] = found[hook];
}
