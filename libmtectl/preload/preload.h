/* SPDX-License-Identifier: MIT */
/* What the parts of the preloaded heap offer each other. */
#ifndef PRELOAD_PRELOAD_H
#define PRELOAD_PRELOAD_H

#include "hooks/entry.h"

/* next.c. Fills preload_next[], and sets preload_owns_operators. */
void next_resolve_all(void);
/* Whether the program's calls to free() go to a definition that comes before ours. */
bool next_is_bypassed(void);

/* fallbacks.c. What to call where no other library has the function, or NULL. */
void *fallback_for(enum hook_slot slot);
void *fallback_operator(enum hook_slot slot);

/*
 * examine.c. Inspects and patches the objects that were loaded since the last call. Returns NULL,
 * or why the heap must stop. It does not allocate.
 */
const struct heap_stop *examine_objects(uint32_t options);

#endif
