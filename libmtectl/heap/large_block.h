/* SPDX-License-Identifier: MIT */
/* Where a large block and its guards lie in their extent. */
#ifndef HEAP_LARGE_BLOCK_H
#define HEAP_LARGE_BLOCK_H

#include "heap/guard.h"

#define GUARD_TAG 15
/* The guard before a block. With the unused granule before that, blocks start a cache line. */
#define HEAD_GUARD_SIZE 48UL
#define HEAD_SIZE (MTECTL_GRANULE + HEAD_GUARD_SIZE)

/* What has to be cleared before a freed extent is used again. */
enum contents {
	CONTENTS_NONE,
	CONTENTS_EDGES,	  /* the pages with the guards, which the next block needs again */
	CONTENTS_DENSE,	  /* all of it, and zeroing is cheaper than faulting it back in */
	CONTENTS_UNKNOWN, /* all of it, but it may be mostly absent */
};

static inline uintptr_t block_end(const struct heap_extent *extent)
{
	return extent->block + granule_up(extent->block_size);
}

static inline uintptr_t used_end(const struct heap_extent *extent)
{
	return align_up(block_end(extent) + extent->guard_size, heap.page_size);
}

static inline uintptr_t head_page(const struct heap_extent *extent)
{
	return (extent->block - HEAD_GUARD_SIZE) & -heap.page_size;
}

static inline uintptr_t tail_page(const struct heap_extent *extent)
{
	return (block_end(extent) - MTECTL_GRANULE) & -heap.page_size;
}

static inline void clear_pages(uintptr_t start, uintptr_t end)
{
	if (start < end && !os_discard(start, end - start))
		zero_and_tag(start, end - start);
}

#endif
