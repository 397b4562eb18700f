/* SPDX-License-Identifier: MIT */
/* From an address to the live block that is there. Nothing here locks, or touches a block. */
#ifndef HEAP_LOOKUP_H
#define HEAP_LOOKUP_H

#include "heap/control.h"

/* A live block: a slot of @span, or else @extent. */
struct block {
	uintptr_t address;
	void *pointer; /* the address with the block's tag */
	size_t size;
	struct heap_span *span;
	size_t index;
	struct heap_extent *extent;
};

/* Looks only at the span's first @count slots. */
MTECTL_INLINE bool block_in_span(struct heap_span *span, size_t count, uintptr_t address,
				 struct block *block)
{
	size_t index = (uint32_t)(address - span->start) / span->slot_size;

	if (index >= count || span->states[index] & SLOT_FREE)
		return false;
	block->address = span->start + index * span->slot_size;
	block->size =
		span->sizes ? span->sizes[index] : slot_exact_size(span->states[index], address);
	block->pointer = (void *)mtectl_with_tag(block->address, slot_tag(span->states[index]));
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
	block->pointer = (void *)extent->block;
	block->span = NULL;
	block->extent = extent;
	return true;
}

/* Whether @pointer, with its tag, is that of a live block among @span's first @count slots. */
MTECTL_INLINE bool block_at_slot(struct heap_span *span, size_t count, uintptr_t pointer,
				 struct block *block)
{
	uintptr_t address = mtectl_address_of(pointer);

	if (!block_in_span(span, count, address, block))
		return false;
	block->pointer = (void *)pointer;
	return likely(block->address == address) &&
	       slot_tag(span->states[block->index]) == pointer >> MTECTL_TAG_SHIFT;
}

/* Whether @pointer, which the heap owns, is exactly what a live block's owner was given. */
MTECTL_INLINE bool block_at(uintptr_t pointer, struct block *block)
{
	struct heap_span *span = unit_at(pointer)->span;

	if (span)
		return block_at_slot(span, span->slot_count, pointer, block);
	return block_in_extent(unit_at(pointer)->extent, block) && block->address == pointer;
}

/* The nearest extent that starts at or below @address, which is above the origin; or NULL. */
struct heap_extent *extent_before(uintptr_t address);
/* The heap owns @address, which has no tag, and may be anywhere inside the block. */
bool block_containing(uintptr_t address, struct block *block);

#endif
