// SPDX-License-Identifier: MIT
/* jemalloc as a shared library that provides malloc(). hooks/jemalloc*.c have its interface. */
#include "adapters/table.h"
#include "hooks/slots.h"

static enum adapter_verdict inspect(struct inspector *inspector)
{
	static const char *const hooks[] = { HEAP_ALLOCATOR_HOOKS(HOOK_NAME) };

	inspector_add_all(inspector, "", hooks, ARRAY_SIZE(hooks));
	if (!inspector_has_allocator(inspector) || !inspector_has(inspector, "mallocx") ||
	    !inspector_has(inspector, "mallctl") || !inspector_has(inspector, "mallctlbymib") ||
	    !inspector_has(inspector, "mallctlnametomib"))
		return ADAPTER_ABSENT;
	return ADAPTER_FITS;
}

const struct adapter jemalloc_adapter = {
	.name = "jemalloc",
	.role = ADAPTER_ALLOCATOR,
	.symbols = NAMES("mallctl"),
	.inspect = inspect,
	.reason = "its jemalloc cannot be patched; use another build of it",
	.wrapper_files = NAMES("libjemalloc.so"),
};
