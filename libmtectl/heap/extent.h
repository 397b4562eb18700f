/* SPDX-License-Identifier: MIT */
/*
 * An extent is the address space of one large block:
 *
 *   | unused page | head guard | block | guard | ... | unused page |
 */
#ifndef HEAP_EXTENT_H
#define HEAP_EXTENT_H

#include "heap/guard.h"

#define GUARD_TAG 15
/* The guard before a block. With the unused granule before that, blocks start a cache line. */
#define HEAD_GUARD_SIZE 48UL
#define HEAD_SIZE (MTECTL_GRANULE + HEAD_GUARD_SIZE)

static inline uintptr_t block_end(const struct heap_extent *extent)
{
	return extent->block + granule_up(extent->block_size);
}

/* From here on the extent's pages are absent. */
static inline uintptr_t used_end(const struct heap_extent *extent)
{
	return align_up(block_end(extent) + extent->guard_size, heap.page_size);
}

/* Makes pages zero and untagged, and absent too unless they are locked. */
static inline void clear_pages(uintptr_t start, uintptr_t end)
{
	if (start < end && !os_discard(start, end - start))
		zero_and_tag(start, end - start);
}

/* The caller of these holds LOCK_LARGE. Sizes are multiples of HEAP_UNIT. */
struct heap_extent *extent_take(size_t size);
struct heap_extent *extent_take_unmapped(size_t size);
/* Lengthens a live extent to @size, if what follows it is free. */
bool extent_grow(struct heap_extent *extent, size_t size);
/* @extent is unmapped, or else readable, writable, zero and untagged. */
void extent_give(struct heap_extent *extent);
void extent_unmap_free(void);

#endif
