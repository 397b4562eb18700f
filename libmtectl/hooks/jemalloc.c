// SPDX-License-Identifier: MIT
/* jemalloc's own interface. Its arenas, caches and other controls stay with jemalloc. */
#include <malloc.h>

#include "hooks/entry.h"
#include "hooks/jemalloc.h"

/* Each is the originals of the last jemalloc that was asked about that arena, plus IS_CUSTOM. */
static uintptr_t arena_kinds[1 << 12];
#define IS_CUSTOM 1UL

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
	kind = __atomic_load_n(&arena_kinds[arena], __ATOMIC_RELAXED);
	if ((kind & ~IS_CUSTOM) != (uintptr_t)next) {
		kind = (uintptr_t)next;
		if (extent_hooks_of(arena - 1, next) != extent_hooks_of(0, next))
			kind |= IS_CUSTOM;
		__atomic_store_n(&arena_kinds[arena], kind, __ATOMIC_RELAXED);
	}
	return !(kind & IS_CUSTOM);
}

MTECTL_INLINE void *hook_mallocx(size_t size, int flags, const uintptr_t *next)
{
	void *pointer = NULL;

	if (heap_is_enabled() && is_ordinary(flags, next))
		pointer = allocate(size, mallocx_alignment(flags), THIS_FRAME);
	return pointer ?: NEXT(mallocx)(size, flags);
}
HOOK(mallocx, 2);
EXPORT(void *, mallocx, (size_t size, int flags), size, flags);

/* Our blocks grow with zeroes, but one that has moved to the next allocator does not. */
static void *reallocate_with_flags(void *pointer, size_t size, int flags, uintptr_t frame,
				   const uintptr_t *next)
{
	size_t old_size = flags & MALLOCX_ZERO ? block_size(pointer) : SIZE_MAX;
	void *moved = reallocate(pointer, size, mallocx_alignment(flags), frame, next);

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
	return result ?: NEXT(rallocx)(pointer, size, flags);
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

MTECTL_INLINE void hook_dallocx(void *pointer, int flags, const uintptr_t *next)
{
	if (heap_owns(pointer))
		release_call(pointer);
	else
		NEXT(dallocx)(pointer, flags);
}
HOOK(dallocx, 2);
EXPORT(void, dallocx, (void *pointer, int flags), pointer, flags);

MTECTL_INLINE void hook_sdallocx(void *pointer, size_t size, int flags, const uintptr_t *next)
{
	if (heap_owns(pointer))
		release_call(pointer);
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

static bool equals(const char *a, const char *b)
{
	while (*a && *a == *b)
		a++, b++;
	return *a == *b;
}

/* Programs size their caches by these totals, so they include our blocks. */
MTECTL_INLINE int hook_mallctl(const char *name, void *old, size_t *old_size, void *new,
			       size_t new_size, const uintptr_t *next)
{
	int err = NEXT(mallctl)(name, old, old_size, new, new_size);

	if (!err && old && old_size &&
	    (equals(name, "stats.allocated") || equals(name, "stats.active") ||
	     equals(name, "stats.resident") || equals(name, "stats.mapped")))
		*(size_t *)old += block_bytes_in_use();
	return err;
}
HOOK(mallctl, 5);
EXPORT(int, mallctl, (const char *name, void *old, size_t *old_size, void *new, size_t new_size),
       name, old, old_size, new, new_size);
