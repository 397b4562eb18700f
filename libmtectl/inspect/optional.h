/* SPDX-License-Identifier: MIT */
/* The hooks that may be in any object. For the daemon and the heap. */
#ifndef INSPECT_OPTIONAL_H
#define INSPECT_OPTIONAL_H

#include "abi/hooks.h"
#include "inspect/elf_view.h"
#include "inspect/veneer.h"

struct optional_functions {
	/* By hook. The address is 0 for those that the file lacks, or that are not optional. */
	struct function_entry entries[HEAP_HOOK_COUNT];
};

/* Returns whether the file, loaded at @bias, has any. */
bool optional_find(const struct elf_view *view, uint64_t bias, struct optional_functions *found);

/* Unlike a bundled allocator, these break the program unless they are diverted. */
static inline bool optional_has_jit(const struct optional_functions *functions)
{
	for (size_t hook = HEAP_FIRST_JIT; hook < HEAP_FIRST_BUNDLED; hook++)
		if (functions->entries[hook].address)
			return true;
	return false;
}

/* How many bytes of its code an entry has. */
static inline size_t function_entry_known(const struct function_entry *entry)
{
	return entry->size < sizeof(entry->code) ? sizeof(*entry->code) : sizeof(entry->code);
}

#endif
