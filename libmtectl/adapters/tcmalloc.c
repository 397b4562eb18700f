// SPDX-License-Identifier: MIT
/* gperftools' tcmalloc as a shared library that provides malloc(). */
#include "adapters/table.h"
#include "hooks/slots.h"

static enum adapter_verdict inspect(struct inspector *inspector)
{
	static const char *const hooks[] = { HEAP_ALLOCATOR_HOOKS(HOOK_NAME) };
	const Elf64_Sym *standard = elf_symbols_find(&inspector->exports, "free");
	const Elf64_Sym *own = elf_symbols_find(&inspector->exports, "tc_free");

	/* Its own names for the functions are aliases, so one patch diverts both. */
	if (!standard || !own || standard->st_value != own->st_value)
		return ADAPTER_ABSENT;
	inspector_add_all(inspector, "", hooks, ARRAY_SIZE(hooks));
	return inspector_has_allocator(inspector) ? ADAPTER_FITS : ADAPTER_ABSENT;
}

const struct adapter tcmalloc_adapter = {
	.name = "tcmalloc",
	.role = ADAPTER_ALLOCATOR,
	.symbols = NAMES("tc_free"),
	.inspect = inspect,
	.reason = "its tcmalloc cannot be patched; use another build of it",
};
