/* SPDX-License-Identifier: MIT */
/* Blocks of any size, as the entry points see them. */
#ifndef HEAP_BLOCK_H
#define HEAP_BLOCK_H

#include "heap/lookup.h"

/* @frame is that of the function which the program called; stacks start there. */
void *block_allocate(size_t size, size_t alignment, uintptr_t frame);
void block_free(void *pointer, uintptr_t frame);
void block_free_plain(void *pointer);
/*
 * These report a pointer that is not a live block, and then return false or 0. They accept one
 * that has lost its tag, so the block is to be accessed through @block->pointer.
 */
bool block_find(const void *pointer, struct block *block);
size_t block_size(const void *pointer);

bool block_resize(struct block *block, size_t size, uintptr_t frame);
void *block_move(void *pointer, const struct block *block, size_t size, size_t alignment,
		 uintptr_t frame);
void block_trim(bool unmap);

/*
 * For a program that defragments, as Redis does. It asks about each block, and moves those that
 * are worth it with the uncached calls, which fill the fullest spans and let the others go.
 */
bool block_is_worth_moving(const void *pointer);
void *block_allocate_uncached(size_t size, size_t alignment, uintptr_t frame);
void block_free_uncached(void *pointer, uintptr_t frame);

/* In bytes, and in jemalloc's terms. arena_class_totals() has them for each size class. */
struct heap_totals {
	size_t allocated; /* large blocks, and the slots that are out of their spans */
	size_t active;	  /* large blocks, and the spans that have slots out */
	size_t resident;  /* those, and the empty spans that still have their memory */
};

struct heap_totals block_totals(void);
size_t block_bytes_in_use(void);

#endif
