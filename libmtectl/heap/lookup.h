/* SPDX-License-Identifier: MIT */
/* From an address to the live block that is there. Nothing here locks, or touches a block. */
#ifndef HEAP_LOOKUP_H
#define HEAP_LOOKUP_H

#include "heap/control.h"

/* A live block: a slot of @span, or else @extent. */
struct block {
	uintptr_t address;
	size_t size;
	struct heap_span *span;
	size_t index;
	struct heap_extent *extent;
};

MTECTL_INLINE bool block_in_span(struct heap_span *span, uintptr_t address, struct block *block)
{
	size_t index = (uint32_t)(address - span->start) / span->slot_size;

	if (index >= span->slot_count || span->states[index] & SLOT_FREE)
		return false;
	block->address = span->start + index * span->slot_size;
	block->size =
		span->sizes ? span->sizes[index] : slot_exact_size(span->states[index], address);
	block->span = span;
	block->index = index;
	return true;
}

MTECTL_INLINE bool block_in_extent(struct heap_extent *extent, struct block *block)
{
	if (!extent || extent->state != EXTENT_LIVE)
		return false;
	block->address = extent->block;
	block->size = extent->block_size;
	block->span = NULL;
	block->extent = extent;
	return true;
}

/* The heap owns @address, which has no tag, and may be anywhere inside the block. */
bool block_containing(uintptr_t address, struct block *block);

#endif
