// SPDX-License-Identifier: MIT
/* What Redis has added to its own jemalloc. */
#include <malloc.h>

#include "entry.h"

void *malloc_with_usize(size_t size, size_t *usable);
void *calloc_with_usize(size_t count, size_t size, size_t *usable);
void *realloc_with_usize(void *pointer, size_t size, size_t *old_usable, size_t *usable);
void free_with_usize(void *pointer, size_t *usable);
int get_defrag_hint(void *pointer);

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
		*usable = block_size(pointer);
	release_call(pointer);
}

/* Our blocks are not worth moving. */
EXPORT int get_defrag_hint(void *pointer)
{
	return heap_owns(pointer) ? 0 : NEXT(get_defrag_hint)(pointer);
}
