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
#include "preload/fallbacks.h"

#define IS_HOOK(name) hook == HOOK_##name ||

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

/* Trailing arguments that a stand-in has no use for are ignored. */
void *fallback_for(enum heap_hook hook)
{
	switch (hook) {
	case HOOK_mallocx:
		return plain_mallocx;
	case HOOK_rallocx:
		return plain_rallocx;
	case HOOK_xallocx:
	case HOOK_sallocx:
		return malloc_usable_size;
	case HOOK_nallocx:
		return plain_nallocx;
	case HOOK_mallctl:
		return plain_mallctl;
	case HOOK_dallocx:
	case HOOK_sdallocx:
	case HOOK_free_sized:
	case HOOK_free_aligned_sized:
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
void *fallback_operator(enum heap_hook hook)
{
	if (HEAP_NEW_OPERATORS(IS_HOOK) 0)
		return malloc;
	if (HEAP_ALIGNED_NEW_OPERATORS(IS_HOOK) 0)
		return plain_aligned_new;
	return free;
}
