// SPDX-License-Identifier: MIT
#include <string.h>

#include "adapters/bundled_jemalloc.h"
#include "inspect/optional.h"

#define NAME_OF(name, unit) #name,

static const char *const jit_names[] = { HEAP_JIT_HOOKS(NAME_OF) };

static enum heap_hook jit_hook(const char *name)
{
	for (size_t hook = HEAP_FIRST_JIT; *name == 'p' && hook < HEAP_FIRST_BUNDLED; hook++)
		if (!strcmp(name, jit_names[hook - HEAP_FIRST_JIT]))
			return hook;
	return HEAP_HOOK_COUNT;
}

static bool describe(const struct elf_view *view, const Elf64_Sym *symbol, uint64_t bias,
		     struct function_entry *entry)
{
	const uint32_t *code = elf_view_code(view, symbol);

	if (!code || symbol->st_size < sizeof(*code))
		return false;
	*entry = (struct function_entry){ .address = bias + symbol->st_value,
					  .size = symbol->st_size };
	memcpy(entry->code, code, function_entry_known(entry));
	return true;
}

bool optional_find(const struct elf_view *view, uint64_t bias, struct optional_functions *found)
{
	struct elf_symbols table = elf_view_symbols(view, SHT_DYNSYM);
	const Elf64_Sym *symbols[HEAP_HOOK_COUNT + 1] = {};
	bool any = false;

	for (const Elf64_Sym *symbol = table.first; symbol < table.end; symbol++)
		if (elf_symbol_is_function(symbol))
			symbols[jit_hook(elf_symbol_name(&table, symbol))] = symbol;
	bundled_find(view, &table, symbols);

	*found = (struct optional_functions){};
	for (size_t hook = HEAP_FIRST_OPTIONAL; hook < HEAP_HOOK_COUNT; hook++) {
		if (symbols[hook] && !describe(view, symbols[hook], bias, &found->entries[hook]))
			return false;
		any |= !!symbols[hook];
	}
	return any;
}
