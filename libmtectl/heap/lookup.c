// SPDX-License-Identifier: MIT
/* Finds the block around an inner address. */
#include "heap/lookup.h"

struct heap_extent *extent_before(uintptr_t address)
{
	const struct heap_unit *unit = unit_at(address);

	/* An extent's inner units are blank. */
	while (!unit->extent && unit > unit_at(heap.origin))
		unit--;
	return unit->extent;
}

bool block_containing(uintptr_t address, struct block *block)
{
	struct heap_span *span = unit_at(address)->span;
	bool found;

	if (address < heap.origin)
		found = span && block_in_span(span, span->slot_count, address, block);
	else
		found = block_in_extent(extent_before(address), block);
	return found && address - block->address < block->size;
}
