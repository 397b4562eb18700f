// SPDX-License-Identifier: MIT
/* The entry points that only a bundled jemalloc has. */
#include <malloc.h>

#include "hooks/entry.h"

void *malloc_default(size_t size);
void free_default(void *pointer);
void *malloc_with_usize(size_t size, size_t *usable);
void *calloc_with_usize(size_t count, size_t size, size_t *usable);
void *realloc_with_usize(void *pointer, size_t size, size_t *old_usable, size_t *usable);
void free_with_usize(void *pointer, size_t *usable);
int get_defrag_hint(void *pointer);

/*
 * DuckDB has the fast paths of malloc() and free() inlined, and these are the rest.
 * Nothing refills the first any more, and the second does not know our addresses.
 */
EXPORT void *malloc_default(size_t size)
{
	return allocate(size, MTECTL_GRANULE, THIS_FRAME) ?: NEXT(malloc_default)(size);
}

EXPORT void free_default(void *pointer)
{
	if (heap_owns(pointer))
		release_call(pointer);
	else
		NEXT(free_default)(pointer);
}

/* Redis has added all that follows. */
static void *sized(void *block, size_t size, size_t *usable)
{
	if (block && usable)
		*usable = size + !size;
	return block;
}

EXPORT void *malloc_with_usize(size_t size, size_t *usable)
{
	return sized(allocate(size, MTECTL_GRANULE, THIS_FRAME), size, usable) ?:
		       NEXT(malloc_with_usize)(size, usable);
}

EXPORT void *calloc_with_usize(size_t count, size_t size, size_t *usable)
{
	void *pointer = NULL;
	size_t total;

	if (!__builtin_mul_overflow(count, size, &total))
		pointer = sized(allocate(total, MTECTL_GRANULE, THIS_FRAME), total, usable);
	return pointer ?: NEXT(calloc_with_usize)(count, size, usable);
}

EXPORT void *realloc_with_usize(void *pointer, size_t size, size_t *old_usable, size_t *usable)
{
	size_t old_size = pointer ? malloc_usable_size(pointer) : 0;
	void *moved = realloc(pointer, size);

	if (old_usable)
		*old_usable = old_size;
	if (usable)
		*usable = moved ? malloc_usable_size(moved) : 0;
	return moved;
}

EXPORT void free_with_usize(void *pointer, size_t *usable)
{
	if (!heap_owns(pointer)) {
		NEXT(free_with_usize)(pointer, usable);
		return;
	}
	if (usable)
		*usable = usable_size(pointer);
	release_call(pointer);
}

/* Our blocks are not worth moving. */
EXPORT int get_defrag_hint(void *pointer)
{
	return heap_owns(pointer) ? 0 : NEXT(get_defrag_hint)(pointer);
}
