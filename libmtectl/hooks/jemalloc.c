// SPDX-License-Identifier: MIT
/* jemalloc's own interface. Its arenas, caches and other controls stay with jemalloc. */
#include <malloc.h>

#include "hooks/entry.h"
#include "hooks/jemalloc.h"

enum arena_kind {
	ARENA_UNKNOWN,
	ARENA_PLAIN,
	ARENA_CUSTOM
};

static uint8_t arena_kinds[1 << 12];

static void *extent_hooks_of(unsigned int arena)
{
	char name[] = "arena.0000.extent_hooks", *digit = &name[9];
	size_t size = sizeof(void *);
	void *hooks;

	for (; arena; arena /= 10)
		*digit-- = (char)('0' + arena % 10);
	return NEXT(mallctl)(name, &hooks, &size, NULL, 0) ? NULL : hooks;
}

/* An arena with its own hooks promises special memory: shared, pinned or left out of dumps. */
static bool is_ordinary(int flags)
{
	unsigned int arena = mallocx_arena(flags);

	if (!arena)
		return true;
	if (arena_kinds[arena] == ARENA_UNKNOWN)
		arena_kinds[arena] = extent_hooks_of(arena - 1) == extent_hooks_of(0) ?
					     ARENA_PLAIN :
					     ARENA_CUSTOM;
	return arena_kinds[arena] == ARENA_PLAIN;
}

EXPORT void *mallocx(size_t size, int flags)
{
	void *pointer = NULL;

	if (heap_is_enabled() && is_ordinary(flags))
		pointer = allocate(size, mallocx_alignment(flags), THIS_FRAME);
	return pointer ?: NEXT(mallocx)(size, flags);
}

/* Our blocks grow with zeroes, but one that has moved to the next allocator does not. */
static void *reallocate_with_flags(void *pointer, size_t size, int flags, uintptr_t frame)
{
	size_t old_size = flags & MALLOCX_ZERO ? block_size(pointer) : SIZE_MAX;
	void *moved = reallocate(pointer, size, mallocx_alignment(flags), frame);

	if (moved && !heap_owns(moved) && old_size < size)
		fill_bytes((uintptr_t)moved + old_size, NEXT(malloc_usable_size)(moved) - old_size,
			   0);
	return moved;
}

EXPORT void *rallocx(void *pointer, size_t size, int flags)
{
	void *result = NULL;

	if (heap_owns(pointer)) {
		result = reallocate_with_flags(pointer, size + !size, flags, THIS_FRAME);
		KEEP_FRAME();
		return result;
	}
	if (heap_is_enabled() && mallocx_alignment(flags) <= MTECTL_GRANULE && is_ordinary(flags))
		result = adopt(pointer, size, THIS_FRAME);
	return result ?: NEXT(rallocx)(pointer, size, flags);
}

EXPORT size_t xallocx(void *pointer, size_t size, size_t extra, int flags)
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

EXPORT size_t sallocx(const void *pointer, int flags)
{
	return heap_owns(pointer) ? block_size(pointer) : NEXT(sallocx)(pointer, flags);
}

EXPORT void dallocx(void *pointer, int flags)
{
	if (heap_owns(pointer))
		release_call(pointer);
	else
		NEXT(dallocx)(pointer, flags);
}

EXPORT void sdallocx(void *pointer, size_t size, int flags)
{
	if (heap_owns(pointer))
		release_call(pointer);
	else
		NEXT(sdallocx)(pointer, size, flags);
}

EXPORT size_t nallocx(size_t size, int flags)
{
	if (heap_is_enabled() && size <= PTRDIFF_MAX && is_ordinary(flags))
		return size + !size;
	return NEXT(nallocx)(size, flags);
}

static bool equals(const char *a, const char *b)
{
	while (*a && *a == *b)
		a++, b++;
	return *a == *b;
}

/* Programs size their caches by these totals, so they include our blocks. */
EXPORT int mallctl(const char *name, void *old, size_t *old_size, void *new, size_t new_size)
{
	int err = NEXT(mallctl)(name, old, old_size, new, new_size);

	if (!err && old && old_size &&
	    (equals(name, "stats.allocated") || equals(name, "stats.active") ||
	     equals(name, "stats.resident") || equals(name, "stats.mapped")))
		*(size_t *)old += block_bytes_in_use();
	return err;
}
