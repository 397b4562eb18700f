/* SPDX-License-Identifier: MIT */
/*
 * What the entry points share. Each serves a call from our heap if it can, and
 * otherwise passes it on to the allocator that the program had before, which
 * also sets errno and throws std::bad_alloc for us.
 */
#ifndef HEAP_ENTRY_H
#define HEAP_ENTRY_H

#include "block.h"
#include "slot.h"

#define EXPORT __attribute__((__visibility__("default")))

uintptr_t preload_resolve(enum heap_hook hook, const void *caller);

MTECTL_INLINE uintptr_t next_address(enum heap_hook hook)
{
	if (HEAP_ATTACHED || likely(heap.next[hook]))
		return heap.next[hook];
	return preload_resolve(hook, __builtin_return_address(0));
}

#define NEXT(name) ((__typeof__(name) *)next_address(HOOK_##name))

static inline bool heap_is_enabled(void)
{
	return heap_options() & HEAP_ENABLED;
}

static inline bool is_power_of_two(size_t value)
{
	return value && !(value & (value - 1));
}

MTECTL_INLINE void *allocate_fast(size_t size)
{
	return likely(size - 1 < heap.mode.fast_limit) ? slot_allocate_fast(size, 0, false) : NULL;
}

void *allocate(size_t size, size_t alignment, uintptr_t frame);
void *reallocate(void *pointer, size_t size, size_t alignment, uintptr_t frame);
void *adopt(void *foreign, size_t size, uintptr_t frame);
void release_slow(void *pointer);

/* For the tail of an entry point, so that release_slow() takes over its frame. */
MTECTL_INLINE void release(void *pointer)
{
	if (unlikely(!heap.mode.fast_limit || !slot_free_fast((uintptr_t)pointer, 0, false)))
		release_slow(pointer);
}

/* Preloaded only: whether the next operator new belongs to the allocator that we replace. */
extern bool preload_owns_operators HIDDEN;

#endif
