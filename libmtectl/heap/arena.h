/* SPDX-License-Identifier: MIT */
#ifndef HEAP_ARENA_H
#define HEAP_ARENA_H

#include "heap/size_class.h"

#define ARENAS 32

/* A free slot that is out of its span. */
struct slot {
	uintptr_t pointer; /* with the tag of the slot's next block */
	uint16_t *state;
};

/*
 * Slots are zeroed and tagged, unless they are @stale: those keep the contents
 * of their last block, as audit mode needs.
 */
size_t arena_take(unsigned int arena, unsigned int size_class, struct slot *slots, size_t wanted,
		  bool stale);
void arena_give(const struct slot *slots, size_t count, bool stale);
size_t arena_bytes_in_use(void);
void arena_locks(lock_fn apply);

#endif
