/* SPDX-License-Identifier: MIT */
/*
 * A program may map over pages of its block, unmap or move them, or register them with userfaultfd.
 * The block is then "remapped": its pages may be a file's, read-only or absent, so the heap leaves
 * them alone until the block is freed, and then replaces them with its own.
 */
#ifndef HEAP_REMAP_H
#define HEAP_REMAP_H

#include "heap/lookup.h"

/* Whole pages that belong to one live block. The last may also hold its canary and guard. */
struct block_pages {
	struct block block;
	uintptr_t address;
	size_t size;
	unsigned int tag; /* the block's */
};

/* Rounds @size up to pages, as the kernel does. @pointer has the block's tag, or none. */
bool block_pages_find(uintptr_t pointer, size_t size, struct block_pages *pages);
/* The pages are no longer the heap's PROT_MTE memory, so any pointer reaches them. */
void block_pages_set_replaced(const struct block_pages *pages);
/* The pages still have their tags, but must be replaced when the block is freed. */
void block_pages_set_registered(const struct block_pages *pages);
/* For a large block, whether any of its pages may be. */
bool block_page_is_replaced(const struct block *block, uintptr_t address);

bool slot_is_remapped(const struct block *block);
/* Gives a remapped block zeroes with tag 0 in place of those pages. False if the kernel refuses. */
bool block_undo_remap(const struct block *block);

static inline bool block_is_remapped(const struct block *block)
{
	if (!block->span)
		return block->extent->remapped;
	return unlikely(block->span->remapped_pages) && slot_is_remapped(block);
}

static inline uintptr_t block_pages_pointer(const struct block_pages *pages)
{
	return mtectl_with_tag(pages->address, pages->tag);
}

#endif
