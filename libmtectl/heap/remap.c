// SPDX-License-Identifier: MIT
/* Keeps track of the pages that a program has replaced: by a bit in their span, or a large block's flag. */
#include "heap/remap.h"
#include "heap/span.h"

/* A span has at most 64 pages. */
_Static_assert(2 * HEAP_SMALL_MAX / 4096 <= 64, "see remapped_pages");

/* The bits of the pages that lie wholly within the range. */
static uint64_t page_bits(const struct heap_span *span, uintptr_t address, size_t size)
{
	size_t first = align_up(address - span->start, heap.page_size) / heap.page_size;
	size_t end = (address + size - span->start) / heap.page_size;

	return first < end ? ~0ULL >> (64 - (end - first)) << first : 0;
}

static uint64_t remapped_bits(const struct block *block)
{
	uint64_t bits = __atomic_load_n(&block->span->remapped_pages, __ATOMIC_RELAXED);

	return bits ? bits & page_bits(block->span, block->address, block->span->slot_size) : 0;
}

static void change_remapped_pages(struct heap_span *span, uint64_t set, uint64_t clear)
{
	lock(LOCK_ARENA + span->arena);
	__atomic_store_n(&span->remapped_pages, (span->remapped_pages | set) & ~clear,
			 __ATOMIC_RELAXED);
	span_update_fast_paths(span);
	unlock(LOCK_ARENA + span->arena);
}

bool block_pages_find(uintptr_t pointer, size_t size, struct block_pages *pages)
{
	struct block *block = &pages->block;
	uintptr_t end;

	pages->address = mtectl_address_of(pointer);
	if (!heap_owns((void *)pointer) || pages->address % heap.page_size || !size ||
	    size > PTRDIFF_MAX || !block_containing(pages->address, block))
		return false;
	pages->size = align_up(size, heap.page_size);
	pages->tag = block->span ? slot_tag(block->span->states[block->index]) : 0;

	end = align_up(block->address + block->size, heap.page_size);
	if (block->span)
		end = min_size(end, block->address + block->span->slot_size);
	return pages->address + pages->size <= end &&
	       (pointer == pages->address || pointer == block_pages_pointer(pages));
}

void block_pages_set_registered(const struct block_pages *pages)
{
	struct heap_span *span = pages->block.span;

	if (span)
		change_remapped_pages(span, page_bits(span, pages->address, pages->size), 0);
	else
		pages->block.extent->remapped = true;
}

void block_pages_set_replaced(const struct block_pages *pages)
{
	struct heap_span *span = pages->block.span;

	block_pages_set_registered(pages);
	if (span)
		__atomic_fetch_or(&span->replaced_pages,
				  page_bits(span, pages->address, pages->size), __ATOMIC_RELAXED);
}

bool block_page_is_replaced(const struct block *block, uintptr_t address)
{
	if (!block->span)
		return block->extent->remapped;
	return block->span->replaced_pages & page_bits(block->span, address, heap.page_size);
}

bool slot_is_remapped(const struct block *block)
{
	return remapped_bits(block);
}

bool block_undo_remap(const struct block *block)
{
	uintptr_t start = align_up(block->address, heap.page_size);
	struct heap_span *span = block->span;
	uint64_t bits;

	if (!span) {
		if (!os_replace(start,
				align_up(block->address + block->size, heap.page_size) - start))
			return false;
		block->extent->remapped = false;
		return true;
	}

	if (!os_replace(start, ((block->address + span->slot_size) & -heap.page_size) - start))
		return false;
	bits = remapped_bits(block);
	__atomic_fetch_and(&span->replaced_pages, ~bits, __ATOMIC_RELAXED);
	change_remapped_pages(span, 0, bits);
	return true;
}
