// SPDX-License-Identifier: MIT
/*
 * A program that finds our exports through weak symbols calls them even when no
 * other library has them. These take the place of the missing next function.
 */
#include <errno.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>

#include "hooks/jemalloc.h"
#include "preload/preload.h"

#define IS_SLOT(name) slot == NEXT_##name ||

static void *plain_mallocx(size_t size, int flags)
{
	void *pointer = memalign(mallocx_alignment(flags), size);

	if (pointer && flags & MALLOCX_ZERO)
		memset(pointer, 0, malloc_usable_size(pointer));
	return pointer;
}

static void *plain_rallocx(void *pointer, size_t size, int flags)
{
	size_t old_size = malloc_usable_size(pointer);
	void *moved = plain_mallocx(size, flags);

	if (moved) {
		memcpy(moved, pointer, old_size < size ? old_size : size);
		free(pointer);
	}
	return moved;
}

static size_t plain_nallocx(size_t size)
{
	return size;
}

static int plain_mallctl(void)
{
	return ENOENT;
}

/* Trailing arguments that a fallback has no use for are ignored. */
void *fallback_for(enum hook_slot slot)
{
	switch (slot) {
	case NEXT_mallocx:
		return plain_mallocx;
	case NEXT_rallocx:
		return plain_rallocx;
	case NEXT_xallocx:
	case NEXT_sallocx:
		return malloc_usable_size;
	case NEXT_nallocx:
		return plain_nallocx;
	case NEXT_mallctl:
	case NEXT_mallctlnametomib:
		return plain_mallctl;
	case NEXT_dallocx:
	case NEXT_sdallocx:
	case NEXT_free_sized:
	case NEXT_free_aligned_sized:
		return free;
	default:
		return NULL;
	}
}

static void *plain_aligned_new(size_t size, size_t alignment)
{
	return memalign(alignment, size);
}

/* With no C++ runtime in sight there is nothing to throw, so failure gives NULL. */
void *fallback_operator(enum hook_slot slot)
{
	if (HEAP_NEW_OPERATORS(IS_SLOT) 0)
		return malloc;
	if (HEAP_ALIGNED_NEW_OPERATORS(IS_SLOT) 0)
		return plain_aligned_new;
	return free;
}
