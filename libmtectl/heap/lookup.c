// SPDX-License-Identifier: MIT
/* Finds the block around an inner address. */
#include "heap/lookup.h"

bool block_containing(uintptr_t address, struct block *block)
{
	const struct heap_unit *unit = unit_at(address);

	if (address < heap.origin) {
		if (!unit->span || !block_in_span(unit->span, address, block))
			return false;
	} else {
		/* An extent's inner units are blank. */
		while (!unit->extent && unit > unit_at(heap.origin))
			unit--;
		if (!block_in_extent(unit->extent, block))
			return false;
	}
	return address - block->address < block->size;
}
