// SPDX-License-Identifier: MIT
/*
 * gperftools' tcmalloc as a shared library that provides malloc(). Its tc_*() functions are aliases
 * of the standard ones, so one patch diverts both. Its other interface is the C++ class
 * MallocExtension, whose C functions end in the same virtual methods.
 */
#include "adapters/table.h"
#include "hooks/slots.h"

/* A method's symbol is its class, the length of its name, and its hook's name, which ends in types. */
#define IMPLEMENTATION "_ZN22TCMallocImplementation"

static const struct {
	const char *prefix, *hook;
} methods[] = {
	{ "_ZN15MallocExtension8", "instanceEv" },
	{ IMPLEMENTATION "16", "GetAllocatedSizeEPKv" },
	{ IMPLEMENTATION "12", "GetOwnershipEPKv" },
	{ IMPLEMENTATION "18", "GetNumericPropertyEPKcPm" },
	{ IMPLEMENTATION "15", "ReleaseToSystemEm" },
};

static enum adapter_verdict inspect(struct inspector *inspector)
{
	static const char *const hooks[] = { HEAP_ALLOCATOR_HOOKS(
		HOOK_NAME) "tc_malloc_skip_new_handler" };
	const Elf64_Sym *standard = elf_symbols_find(&inspector->exports, "free");
	const Elf64_Sym *own = elf_symbols_find(&inspector->exports, "tc_free");
	bool has_methods = true;

	if (!standard || !own || standard->st_value != own->st_value)
		return ADAPTER_ABSENT;
	for (size_t i = 0; i < ARRAY_SIZE(methods); i++)
		has_methods &= inspector_add(inspector, methods[i].prefix, methods[i].hook);
	/* The debugging build overrides the methods, with ones that read a header before the block. */
	if (!has_methods ||
	    elf_symbols_find(&inspector->exports, "_ZTV25DebugMallocImplementation"))
		return ADAPTER_MISFIT;
	inspector_add_all(inspector, "", hooks, ARRAY_SIZE(hooks));
	return inspector_has_allocator(inspector) ? ADAPTER_FITS : ADAPTER_ABSENT;
}

const struct adapter tcmalloc_adapter = {
	.name = "tcmalloc",
	.role = ADAPTER_ALLOCATOR,
	.symbols = NAMES("tc_free"),
	.inspect = inspect,
	.reason =
		"its tcmalloc is a debugging build, or hides its symbols; use another build of it",
};

#ifdef IN_HEAP
#include <stdlib.h>

#include "hooks/entry.h"

/* MallocExtension::kOwned */
#define OWNED 1

enum {
	NEXT_tc_malloc_skip_new_handler = COMMON_SLOTS,
	NEXT_instanceEv,
	NEXT_GetAllocatedSizeEPKv,
	NEXT_GetOwnershipEPKv,
	NEXT_GetNumericPropertyEPKcPm,
	NEXT_ReleaseToSystemEm,
};

void *tc_malloc_skip_new_handler(size_t size);
void *instanceEv(void);
size_t GetAllocatedSizeEPKv(void *self, const void *pointer);
int GetOwnershipEPKv(void *self, const void *pointer);
bool GetNumericPropertyEPKcPm(void *self, const char *name, size_t *value);
void ReleaseToSystemEm(void *self, size_t size);

static void *hook_tc_malloc_skip_new_handler(size_t size, const uintptr_t *next)
{
	return allocate(size, MTECTL_GRANULE, THIS_FRAME) ?: NEXT(tc_malloc_skip_new_handler)(size);
}
HOOK(tc_malloc_skip_new_handler, 1);

/*
 * tcmalloc sets itself up at its first allocation, which never comes if we have served all of them.
 * MallocExtension::instance() would then allocate and try again, for ever.
 */
static void *hook_instanceEv(const uintptr_t *next)
{
	static uintptr_t started = UINTPTR_MAX;

	if (started != next[NEXT_instanceEv]) {
		started = next[NEXT_instanceEv];
		NEXT(free)(NEXT(malloc)(1));
	}
	return NEXT(instanceEv)();
}
HOOK(instanceEv, 0);

static size_t hook_GetAllocatedSizeEPKv(void *self, const void *pointer, const uintptr_t *next)
{
	return heap_owns(pointer) ? usable_size(pointer) :
				    NEXT(GetAllocatedSizeEPKv)(self, pointer);
}
HOOK(GetAllocatedSizeEPKv, 2);

/* Callers ask in order to know whether free() takes the pointer. */
static int hook_GetOwnershipEPKv(void *self, const void *pointer, const uintptr_t *next)
{
	return heap_owns(pointer) ? OWNED : NEXT(GetOwnershipEPKv)(self, pointer);
}
HOOK(GetOwnershipEPKv, 2);

static bool equals(const char *a, const char *b)
{
	while (*a && *a == *b)
		a++, b++;
	return *a == *b;
}

/* As in tcmalloc, the heap's size is what is allocated, plus free slots, plus free pages. */
static size_t share_of(const char *property)
{
	struct heap_totals totals = block_totals();

	if (equals(property, "generic.current_allocated_bytes"))
		return totals.allocated;
	if (equals(property, "tcmalloc.central_cache_free_bytes"))
		return totals.active - totals.allocated;
	if (equals(property, "tcmalloc.pageheap_free_bytes") ||
	    equals(property, "tcmalloc.slack_bytes"))
		return totals.resident - totals.active;
	if (equals(property, "generic.heap_size") ||
	    equals(property, "generic.total_physical_bytes") ||
	    equals(property, "tcmalloc.pageheap_committed_bytes"))
		return totals.resident;
	return 0;
}

static bool hook_GetNumericPropertyEPKcPm(void *self, const char *name, size_t *value,
					  const uintptr_t *next)
{
	if (!NEXT(GetNumericPropertyEPKcPm)(self, name, value))
		return false;
	*value += share_of(name);
	return true;
}
HOOK(GetNumericPropertyEPKcPm, 3);

static void hook_ReleaseToSystemEm(void *self, size_t size, const uintptr_t *next)
{
	if (size)
		block_trim(false);
	NEXT(ReleaseToSystemEm)(self, size);
}
HOOK(ReleaseToSystemEm, 2);
#endif
