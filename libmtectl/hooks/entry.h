/* SPDX-License-Identifier: MIT */
/*
 * What the hooks share. Each serves a call from our heap if it can, and otherwise passes it on to
 * the function that it stands in front of, which also sets errno and throws std::bad_alloc for us.
 * That is what "allocate(...) ?: NEXT(malloc)(...)" spells.
 *
 * The fast paths are leaf functions. Whatever needs a stack frame is a NOINLINE function that they
 * reach by a tail call. "Traced" means that stacks are recorded; see heap/stack.h.
 */
#ifndef HOOKS_ENTRY_H
#define HOOKS_ENTRY_H

#include "heap/block.h"
#include "heap/slot.h"
#include "hooks/slots.h"

/*
 * A hook's last parameter is "next": the originals of the object that the call came through. So
 * one hook serves any number of allocators, and each foreign block goes back to its own.
 */
#define NEXT(name) ((__typeof__(name) *)next[NEXT_##name])

/* Lists a function in the header, where the patch planner finds it by @name. */
#define DEFINE_HOOK(name, function, arguments)                                           \
	static const struct heap_hook listed_##name                                      \
		__attribute__((__used__, __section__("heap_hooks"), __aligned__(8))) = { \
			#name, (uintptr_t)function, NEXT_##name, arguments               \
		}

/* hook_NAME() stands in front of NAME(), which has so many @arguments. */
#define HOOK(name, arguments) DEFINE_HOOK(name, hook_##name, arguments)
/* NAME is left as it is, and only its address is put in its slot. */
#define REFERENCE(name) DEFINE_HOOK(name, 0, 0)

#define VISIBLE __attribute__((__visibility__("default")))

/*
 * The preloaded heap also defines the functions for blocks under their own names. That spares the
 * calls a veneer, and works in front of any allocator. Their originals are in preload_next[].
 */
#if HEAP_ATTACHED
#define EXPORT(type, name, parameters, ...) type name parameters
#else
extern uintptr_t preload_next[] HIDDEN;
/* Whether the next operators new and delete do no more than allocate and free. */
extern bool preload_owns_operators HIDDEN;

#define EXPORT(type, name, parameters, ...)                    \
	VISIBLE type name parameters                           \
	{                                                      \
		return hook_##name(__VA_ARGS__, preload_next); \
	}                                                      \
	type name parameters
#endif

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

/* NULL means that the next allocator should try. @frame is where the recorded stack starts. */
void *allocate(size_t size, size_t alignment, uintptr_t frame);
void *reallocate(void *pointer, size_t size, size_t alignment, uintptr_t frame,
		 const uintptr_t *next);
void *adopt(void *foreign, size_t size, uintptr_t frame, const uintptr_t *next);
void *hook_realloc(void *pointer, size_t size, const uintptr_t *next);
void release_traced(void *pointer, uint16_t *state, size_t slot_size);
void release_slow(void *pointer);
/* release() as a function, for the hooks that are too rare to deserve a copy of it. */
void release_call(void *pointer);

/* Frees a block of ours. A hook calls this last, so that the recorded stack starts at its caller. */
MTECTL_INLINE void release(void *pointer)
{
	struct slot slot = { .pointer = (uintptr_t)pointer };
	size_t slot_size, state, size_minus_1;

	if (slot_locate(slot.pointer, &slot.state, &slot_size)) {
		state = *slot.state;
		PIN(state);
		size_minus_1 = state ^ slot_key(slot.pointer);
		if (unlikely(size_minus_1 >= heap.mode.fast_limit)) {
			release_traced(pointer, slot.state, slot_size);
			return;
		}
		if (slot_free(slot, state, slot_size, size_minus_1, false, 0))
			return;
	}
	if (heap.mode.fast_limit)
		block_free_plain(pointer);
	else
		release_slow(pointer);
}

/* The heap owns @pointer. Inline, because Redis asks at every allocation and every free. */
MTECTL_INLINE size_t usable_size(const void *pointer)
{
	size_t slot_size, size_minus_1;
	uint16_t *state;

	if (slot_locate((uintptr_t)pointer, &state, &slot_size)) {
		size_minus_1 = (*state ^ slot_key((uintptr_t)pointer)) & ~(size_t)SLOT_TRACED;
		if (likely(size_minus_1 < HEAP_EXACT_MAX))
			return size_minus_1 + 1;
	}
	return block_size(pointer);
}

#endif
