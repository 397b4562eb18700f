// SPDX-License-Identifier: MIT
/* jemalloc's own functions for blocks, mallocx() and its kin, and the arenas that their flags name. */
#include <malloc.h>

#include "hooks/entry.h"
#include "hooks/jemalloc.h"

#define ARENA_BITS 12
#define IS_CUSTOM 1UL

/* A cache for is_ordinary(): the "next" of the jemalloc that was last asked, plus IS_CUSTOM. */
static uintptr_t arena_kinds[1 << ARENA_BITS];
static bool leaves_arenas_alone, has_noted_arenas;

void jemalloc_forget_arena(size_t index)
{
	if (index + 1 < 1 << ARENA_BITS)
		__atomic_store_n(&arena_kinds[index + 1], 0, __ATOMIC_RELAXED);
}

/* The program frees blocks by resetting or destroying their arena, which would leak ours. */
void jemalloc_leave_arenas_alone(void)
{
	leaves_arenas_alone = true;
}

static void *extent_hooks_of(unsigned int arena, const uintptr_t *next)
{
	char name[] = "arena.0000.extent_hooks", *digit = &name[9];
	size_t size = sizeof(void *);
	void *hooks;

	for (; arena; arena /= 10)
		*digit-- = (char)('0' + arena % 10);
	return NEXT(mallctl)(name, &hooks, &size, NULL, 0) ? NULL : hooks;
}

/* An arena with its own hooks promises special memory: shared, pinned or left out of dumps. */
static bool is_ordinary(int flags, const uintptr_t *next)
{
	unsigned int arena = mallocx_arena(flags);
	uintptr_t kind;

	if (!arena)
		return true;
	/* tcmalloc has nallocx(), but no arenas to ask about. */
	if (leaves_arenas_alone || !NEXT(mallctl))
		return false;
	kind = __atomic_load_n(&arena_kinds[arena], __ATOMIC_RELAXED);
	if ((kind & ~IS_CUSTOM) != (uintptr_t)next) {
		kind = (uintptr_t)next;
		if (extent_hooks_of(arena - 1, next) != extent_hooks_of(0, next))
			kind |= IS_CUSTOM;
		__atomic_store_n(&arena_kinds[arena], kind, __ATOMIC_RELAXED);
	}
	return !(kind & IS_CUSTOM);
}

/*
 * Where the arena that a block asked for is noted, for "arenas.lookup", or NULL. A note also has the
 * block's tag, because free() leaves it behind for the slot's next block to find.
 */
static uint16_t *note_of(const void *pointer, bool create)
{
	uint16_t *notes, *none = NULL;
	struct block block;

	if (!block_containing(mtectl_address_of((uintptr_t)pointer), &block))
		return NULL;
	if (!block.span)
		return &block.extent->jemalloc_arena;
	notes = __atomic_load_n(&block.span->jemalloc_arenas, __ATOMIC_ACQUIRE);
	if (!notes && create) {
		notes = region_take_struct(block.span->slot_count * sizeof(*notes));
		if (!__atomic_compare_exchange_n(&block.span->jemalloc_arenas, &none, notes, false,
						 __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE))
			notes = none;
	}
	return notes ? &notes[block.index] : NULL;
}

static NOINLINE void write_note(const void *pointer, unsigned int arena)
{
	uint16_t *note = note_of(pointer, arena);

	if (!has_noted_arenas)
		has_noted_arenas = true;
	if (note)
		*note = mtectl_tag_of((uintptr_t)pointer) << ARENA_BITS | arena;
}

static inline void *note_arena(void *pointer, int flags)
{
	if (mallocx_arena(flags) && heap_owns(pointer))
		write_note(pointer, mallocx_arena(flags));
	return pointer;
}

unsigned int jemalloc_arena_asked_for(const void *pointer)
{
	const uint16_t *note = note_of(pointer, false);

	if (!note || *note >> ARENA_BITS != mtectl_tag_of((uintptr_t)pointer))
		return 0;
	return *note % (1U << ARENA_BITS);
}

/* A program that defragments says so, or it would get back the very slots that it has just freed. */
static inline bool bypasses_cache(int flags)
{
	return (flags & MALLOCX_TCACHE_MASK) == MALLOCX_TCACHE_NONE;
}

MTECTL_INLINE void *hook_mallocx(size_t size, int flags, const uintptr_t *next)
{
	void *pointer;

	if (!heap_is_enabled() || !is_ordinary(flags, next))
		return NEXT(mallocx)(size, flags);
	if (bypasses_cache(flags))
		pointer = block_allocate_uncached(size, mallocx_alignment(flags), THIS_FRAME);
	else
		pointer = allocate(size, mallocx_alignment(flags), THIS_FRAME);
	return pointer ? note_arena(pointer, flags) : NEXT(mallocx)(size, flags);
}
HOOK(mallocx, 2);
EXPORT(void *, mallocx, (size_t size, int flags), size, flags);

/* Our blocks grow with zeroes, but one that has moved to the next allocator does not. */
static void *reallocate_with_flags(void *pointer, size_t size, int flags, uintptr_t frame,
				   const uintptr_t *next)
{
	size_t old_size = flags & MALLOCX_ZERO ? block_size(pointer) : SIZE_MAX;
	void *moved;

	if (mallocx_arena(flags))
		write_note(pointer, 0);
	moved = reallocate(pointer, size, mallocx_alignment(flags), frame, next);
	note_arena(moved ? moved : pointer, flags);
	if (moved && !heap_owns(moved) && old_size < size)
		fill_bytes((uintptr_t)moved + old_size, NEXT(malloc_usable_size)(moved) - old_size,
			   0);
	return moved;
}

MTECTL_INLINE void *hook_rallocx(void *pointer, size_t size, int flags, const uintptr_t *next)
{
	void *result = NULL;

	if (heap_owns(pointer)) {
		result = reallocate_with_flags(pointer, size + !size, flags, THIS_FRAME, next);
		KEEP_FRAME();
		return result;
	}
	if (heap_is_enabled() && mallocx_alignment(flags) <= MTECTL_GRANULE &&
	    is_ordinary(flags, next))
		result = adopt(pointer, size, THIS_FRAME, next);
	return result ? note_arena(result, flags) : NEXT(rallocx)(pointer, size, flags);
}
HOOK(rallocx, 3);
EXPORT(void *, rallocx, (void *pointer, size_t size, int flags), pointer, size, flags);

MTECTL_INLINE size_t hook_xallocx(void *pointer, size_t size, size_t extra, int flags,
				  const uintptr_t *next)
{
	size_t most = extra > SIZE_MAX - size ? SIZE_MAX : size + extra;
	struct block block;

	if (!heap_owns(pointer))
		return NEXT(xallocx)(pointer, size, extra, flags);
	if (!block_find(pointer, &block))
		return 0;
	if (most && block_resize(&block, most, THIS_FRAME))
		return most;
	return size > block.size && block_resize(&block, size, THIS_FRAME) ? size : block.size;
}
HOOK(xallocx, 4);
EXPORT(size_t, xallocx, (void *pointer, size_t size, size_t extra, int flags), pointer, size, extra,
       flags);

MTECTL_INLINE size_t hook_sallocx(const void *pointer, int flags, const uintptr_t *next)
{
	return heap_owns(pointer) ? block_size(pointer) : NEXT(sallocx)(pointer, flags);
}
HOOK(sallocx, 2);
EXPORT(size_t, sallocx, (const void *pointer, int flags), pointer, flags);

static NOINLINE void release_with_flags(void *pointer, int flags)
{
	if (has_noted_arenas)
		write_note(pointer, 0);
	if (!bypasses_cache(flags)) {
		release_call(pointer);
		return;
	}
	block_free_uncached(pointer, THIS_FRAME);
	KEEP_FRAME();
}

MTECTL_INLINE void hook_dallocx(void *pointer, int flags, const uintptr_t *next)
{
	if (heap_owns(pointer))
		release_with_flags(pointer, flags);
	else
		NEXT(dallocx)(pointer, flags);
}
HOOK(dallocx, 2);
EXPORT(void, dallocx, (void *pointer, int flags), pointer, flags);

MTECTL_INLINE void hook_sdallocx(void *pointer, size_t size, int flags, const uintptr_t *next)
{
	if (heap_owns(pointer))
		release_with_flags(pointer, flags);
	else
		NEXT(sdallocx)(pointer, size, flags);
}
HOOK(sdallocx, 3);
EXPORT(void, sdallocx, (void *pointer, size_t size, int flags), pointer, size, flags);

MTECTL_INLINE size_t hook_nallocx(size_t size, int flags, const uintptr_t *next)
{
	if (heap_is_enabled() && size <= PTRDIFF_MAX && is_ordinary(flags, next))
		return size + !size;
	return NEXT(nallocx)(size, flags);
}
HOOK(nallocx, 2);
EXPORT(size_t, nallocx, (size_t size, int flags), size, flags);
