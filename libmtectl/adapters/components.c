// SPDX-License-Identifier: MIT
#include <string.h>

#include "adapters/boost_lockfree.h"
#include "adapters/components.h"

#define CONTAINS(name, harm) "it contains " name ", which " harm

static bool has_text(const void *piece, size_t size, const void *text)
{
	return memmem(piece, size, text, strlen(text));
}

static bool has_mozjs_messages(const struct elf_view *view)
{
	return elf_view_search(view, false, has_text, "JSMSG_NOT_DEFINED");
}

/* docs/compatibility.md has the evidence, and what was found to work. */
static const struct component {
	const char *objection;
	/* How the name of a symbol that it defines begins. */
	const char *symbol;
	/* For C++ that may be compiled in without leaving a symbol. */
	bool (*is_hidden_in)(const struct elf_view *view);
} components[] = {
	{ CONTAINS("Boost.Lockfree", "keeps counters in the top bits of pointers"),
	  "_ZN5boost8lockfree6detail10tagged_ptr", lockfree_is_in_code },
	{ CONTAINS("Go", "reads past the end of C strings"), "_cgo_topofstack", NULL },
	{ CONTAINS("LuaJIT", "keeps pointers in 47 bits"), "luaJIT_setmode", NULL },
	{ CONTAINS("SpiderMonkey", "keeps pointers in 47 bits"), "_Z11JS_ShutDownv",
	  has_mozjs_messages },
	{ CONTAINS("a JVM", "keeps pointers in 48 bits"), "JNI_CreateJavaVM", NULL },
	{ CONTAINS("a JVM", "keeps pointers in 48 bits"), "JLI_Launch", NULL },
};

#define COMPONENT_COUNT (sizeof(components) / sizeof(components[0]))

static bool starts_with(const char *name, const char *prefix)
{
	while (*prefix && *name == *prefix)
		name++, prefix++;
	return !*prefix;
}

static unsigned int find_by_symbol(struct elf_symbols table, bool *is_cxx)
{
	for (const Elf64_Sym *symbol = table.first; symbol < table.end; symbol++) {
		const char *name = elf_symbol_name(&table, symbol);

		*is_cxx = *is_cxx || starts_with(name, "_Z") || starts_with(name, "__gxx_");
		for (size_t i = 0; symbol->st_shndx != SHN_UNDEF && i < COMPONENT_COUNT; i++)
			if (starts_with(name, components[i].symbol))
				return i + 1;
	}
	return 0;
}

unsigned int component_find(const struct elf_view *view)
{
	bool is_cxx = false;
	unsigned int found = find_by_symbol(elf_view_symbols(view, SHT_DYNSYM), &is_cxx) ?:
				     find_by_symbol(elf_view_symbols(view, SHT_SYMTAB), &is_cxx);

	for (size_t i = 0; is_cxx && !found && i < COMPONENT_COUNT; i++)
		if (components[i].is_hidden_in && components[i].is_hidden_in(view))
			found = i + 1;
	return found;
}

const char *component_objection(unsigned int number)
{
	if (number == COMPONENT_UNPATCHED_JIT)
		return CONTAINS("PCRE2's JIT",
				"reads past its subjects and cannot be diverted here");
	return number - 1 < COMPONENT_COUNT ? components[number - 1].objection :
					      CONTAINS("a component", "tags would break");
}
