/* SPDX-License-Identifier: MIT */
/*
 * A jemalloc that a server carries beside the C library's allocator, under
 * other names.
 */
#ifndef ADAPTERS_BUNDLED_JEMALLOC_H
#define ADAPTERS_BUNDLED_JEMALLOC_H

#include "abi/hooks.h"
#include "inspect/elf_view.h"

/* If the file has one that is safe to take over, sets the bundled hooks' part of @symbols. */
void bundled_find(const struct elf_view *view, const struct elf_symbols *table,
		  const Elf64_Sym *symbols[HEAP_HOOK_COUNT]);

#endif
