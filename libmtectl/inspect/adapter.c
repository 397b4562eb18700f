// SPDX-License-Identifier: MIT
/* Finds the adapters that apply to a file, a frame or a program. Nothing here allocates. */
#include <limits.h>
#include <string.h>

#include "inspect/adapter.h"

static bool starts_with(const char *name, const char *prefix)
{
	while (*prefix && *name == *prefix)
		name++, prefix++;
	return !*prefix;
}

static bool starts_with_any(const char *name, const char *const *prefixes)
{
	for (; prefixes && *prefixes; prefixes++)
		if (starts_with(name, *prefixes))
			return true;
	return false;
}

/* Large programs have 100,000s of symbols, so most are dismissed by their first two bytes. */
struct symbol_search {
	uint64_t by_byte[2][UCHAR_MAX / 2 + 1];
	uint64_t found;
	bool is_cxx;
};

static void search_prepare(struct symbol_search *search)
{
	*search = (struct symbol_search){};
	for (size_t i = 0; adapters[i]; i++)
		for (const char *const *name = adapters[i]->symbols; name && *name; name++)
			for (size_t at = 0; at < 2; at++)
				search->by_byte[at][(*name)[at] & 0x7f] |= 1ULL << i;
}

static void search_symbols(struct symbol_search *search, struct elf_symbols table)
{
	for (const Elf64_Sym *symbol = table.first; symbol < table.end; symbol++) {
		const char *name = elf_symbol_name(&table, symbol);
		uint64_t candidates = search->by_byte[0][name[0] & 0x7f];

		if (!search->is_cxx && name[0] == '_')
			search->is_cxx = starts_with(name, "_Z") || starts_with(name, "__gxx_");
		if (!candidates || symbol->st_shndx == SHN_UNDEF)
			continue;
		candidates &= search->by_byte[1][name[1] & 0x7f];
		for (; candidates; candidates &= candidates - 1)
			if (starts_with_any(name, adapters[__builtin_ctzll(candidates)]->symbols))
				search->found |= candidates & -candidates;
	}
}

static struct object_function *add(struct inspector *inspector, const char *hook, uint64_t address)
{
	struct object_report *report = inspector->report;
	struct object_function *function;

	inspector->is_full |=
		strlen(hook) >= HEAP_HOOK_NAME || report->function_count == MAX_OBJECT_FUNCTIONS;
	if (inspector->is_full)
		return NULL;
	function = &report->functions[report->function_count++];
	*function =
		(struct object_function){ .adapter = inspector->adapter, .entry.address = address };
	stpcpy(function->hook, hook);
	return function;
}

bool inspector_add_at(struct inspector *inspector, const char *hook, uint64_t address,
		      uint64_t size)
{
	const uint32_t *code = size ? elf_view_code_at(inspector->view, address, size) : NULL;
	struct object_function *function = add(inspector, hook, address);

	if (function && code) {
		function->entry.size = size;
		for (size_t i = 0; i < 2 && i < size / sizeof(*code); i++)
			function->entry.code[i] = code[i];
	}
	return function;
}

bool inspector_add_value(struct inspector *inspector, const char *hook, uint64_t value)
{
	struct object_function *function = add(inspector, hook, value);

	if (function)
		function->is_value = true;
	return function;
}

bool inspector_add(struct inspector *inspector, const char *prefix, const char *hook)
{
	char name[2 * HEAP_HOOK_NAME];
	const Elf64_Sym *symbol;

	inspector->is_full |= strlen(prefix) + strlen(hook) >= sizeof(name);
	if (inspector->is_full)
		return false;
	stpcpy(stpcpy(name, prefix), hook);
	symbol = elf_symbols_find(&inspector->exports, name);
	return symbol && inspector_add_at(inspector, hook, symbol->st_value,
					  elf_symbol_is_function(symbol) ? symbol->st_size : 0);
}

void inspector_add_all(struct inspector *inspector, const char *prefix, const char *const *hooks,
		       size_t count)
{
	for (size_t i = 0; i < count; i++)
		inspector_add(inspector, prefix, hooks[i]);
}

static const struct object_function *find_function(const struct object_report *report, size_t first,
						   const char *hook)
{
	for (size_t i = first; i < report->function_count; i++)
		if (!strcmp(report->functions[i].hook, hook))
			return &report->functions[i];
	return NULL;
}

const struct object_function *object_find_function(const struct object_report *report,
						   const char *hook)
{
	return find_function(report, 0, hook);
}

bool inspector_has(const struct inspector *inspector, const char *hook)
{
	return find_function(inspector->report, inspector->first_function, hook);
}

bool inspector_has_allocator(const struct inspector *inspector)
{
	return inspector_has(inspector, "malloc") && inspector_has(inspector, "free") &&
	       inspector_has(inspector, "realloc") && inspector_has(inspector, "posix_memalign") &&
	       inspector_has(inspector, "malloc_usable_size");
}

static void inspect_with(struct inspector inspector, size_t index)
{
	struct object_report *report = inspector.report;
	enum adapter_verdict verdict = ADAPTER_MISFIT;

	inspector.adapter = index;
	inspector.first_function = report->function_count;
	if (adapters[index]->inspect)
		verdict = adapters[index]->inspect(&inspector);
	if (verdict == ADAPTER_FITS && !inspector.is_full) {
		report->fits |= 1ULL << index;
		return;
	}
	report->function_count = inspector.first_function;
	if (verdict != ADAPTER_ABSENT)
		report->misfits |= 1ULL << index;
}

void object_inspect(const struct elf_view *view, struct object_report *report)
{
	struct inspector inspector = { view, elf_view_symbols(view, SHT_DYNSYM), .report = report };
	struct symbol_search search;

	memset(report, 0, offsetof(struct object_report, functions));
	report->has_bti = elf_view_has_bti(view);
	for (const char *const *name = NAMES("malloc", "free", "calloc", "realloc"); *name; name++)
		report->defines_allocator |= !!elf_symbols_find(&inspector.exports, *name);

	search_prepare(&search);
	search_symbols(&search, inspector.exports);
	search_symbols(&search, elf_view_symbols(view, SHT_SYMTAB));
	for (size_t i = 0; adapters[i]; i++)
		if (search.found >> i & 1 ||
		    (search.is_cxx && adapters[i]->is_hidden_in && adapters[i]->is_hidden_in(view)))
			inspect_with(inspector, i);
}

static const char *file_name(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

static bool is_listed(const char *name, size_t length, const char *const *names)
{
	for (; names && *names; names++)
		if (strlen(*names) == length && !strncmp(name, *names, length))
			return true;
	return false;
}

bool adapters_skip_frame(const char *file, const char *function)
{
	for (size_t i = 0; adapters[i]; i++)
		if ((file && starts_with_any(file_name(file), adapters[i]->wrapper_files)) ||
		    (function &&
		     is_listed(function, strlen(function), adapters[i]->wrapper_functions)))
			return true;
	return false;
}

bool adapters_have_allocator_function(const char *function)
{
	/* Compilers add suffixes such as ".part.0". */
	for (size_t i = 0; function && adapters[i]; i++)
		if (is_listed(function, strcspn(function, "."), adapters[i]->allocator_functions))
			return true;
	return false;
}

const struct adapter *adapter_named(const char *name)
{
	for (size_t i = 0; name && adapters[i]; i++)
		if (!strcmp(adapters[i]->name, name))
			return adapters[i];
	return NULL;
}

const struct adapter *adapter_for_program(const char *exe)
{
	const char *name = exe ? file_name(exe) : "";

	/* After an upgrade, " (deleted)" follows the name. */
	for (size_t i = 0; adapters[i]; i++)
		if (is_listed(name, strcspn(name, " "), adapters[i]->programs))
			return adapters[i];
	return NULL;
}
