/* SPDX-License-Identifier: MIT */
/*
 * What the entry points share. Each serves a call from our heap if it can, and
 * otherwise passes it on to the allocator that the program had before, which
 * also sets errno and throws std::bad_alloc for us.
 */
#ifndef HOOKS_ENTRY_H
#define HOOKS_ENTRY_H

#include "heap/block.h"
#include "heap/slot.h"

/*
 * The entry points for blocks are compiled a second time, with HEAP_BUNDLED, to
 * stand in front of a bundled allocator. They then have other names.
 */
#ifdef HEAP_BUNDLED
#define PRAGMA(text) _Pragma(#text)
#define RENAME(name) PRAGMA(redefine_extname name bundled_##name)
#define HOOK_OF(name) HOOK_bundled_##name
#define IS_RESOLVED true
HEAP_BUNDLED_HOOKS(RENAME)
RENAME(reallocate)
RENAME(adopt)
#else
#define HOOK_OF(name) HOOK_##name
#define IS_RESOLVED HEAP_ATTACHED
#endif

/* Only the daemon looks a patched-in function up by name. */
#if HEAP_ATTACHED
#define PATCHED_IN __attribute__((__visibility__("default")))
#else
#define PATCHED_IN
#endif

#ifdef HEAP_BUNDLED
#define EXPORT PATCHED_IN
#else
#define EXPORT __attribute__((__visibility__("default")))
#endif

uintptr_t preload_resolve(enum heap_hook hook, const void *caller);

MTECTL_INLINE uintptr_t next_address(enum heap_hook hook, const void *caller)
{
	if (IS_RESOLVED || likely(heap.next[hook]))
		return heap.next[hook];
	return preload_resolve(hook, caller);
}

#define NEXT_FOR(name, caller) ((__typeof__(name) *)next_address(HOOK_OF(name), caller))
#define NEXT(name) NEXT_FOR(name, NULL)

static inline bool heap_is_enabled(void)
{
	return heap_options() & HEAP_ENABLED;
}

static inline bool is_power_of_two(size_t value)
{
	return value && !(value & (value - 1));
}

MTECTL_INLINE bool allocate_fast(size_t size, void **block)
{
	return likely(size - 1 < heap.mode.fast_limit) && slot_allocate(size - 1, false, 0, block);
}

MTECTL_INLINE bool allocate_traced(size_t size, uintptr_t frame, void **block)
{
	return size - 1 < heap.mode.traced_limit && slot_allocate(size - 1, true, frame, block);
}

void *allocate(size_t size, size_t alignment, uintptr_t frame);
void *reallocate(void *pointer, size_t size, size_t alignment, uintptr_t frame);
void *adopt(void *foreign, size_t size, uintptr_t frame);
void release_traced(void *pointer, uint16_t *state, size_t slot_size);
void release_slow(void *pointer);
void release_call(void *pointer);

/* For the tail of an entry point, so that the stack starts at its caller. */
MTECTL_INLINE void release(void *pointer)
{
	struct slot slot = { .pointer = (uintptr_t)pointer };
	size_t slot_size, state, last;

	if (slot_locate(slot.pointer, &slot.state, &slot_size)) {
		state = *slot.state;
		PIN(state);
		last = state ^ slot_key(slot.pointer);
		if (unlikely(last >= heap.mode.fast_limit)) {
			release_traced(pointer, slot.state, slot_size);
			return;
		}
		if (slot_free(slot, state, slot_size, last, false, 0))
			return;
	}
	if (heap.mode.fast_limit)
		block_free_plain(pointer);
	else
		release_slow(pointer);
}

/* The heap owns @pointer. Redis asks this of every block, twice. */
MTECTL_INLINE size_t usable_size(const void *pointer)
{
	size_t slot_size, last;
	uint16_t *state;

	if (slot_locate((uintptr_t)pointer, &state, &slot_size)) {
		last = (*state ^ slot_key((uintptr_t)pointer)) & ~(size_t)SLOT_TRACED;
		if (likely(last < HEAP_EXACT_MAX))
			return last + 1;
	}
	return block_size(pointer);
}

/* Preloaded only: whether the next operators do no more than allocate and free. */
extern bool preload_owns_operators HIDDEN;

#endif
