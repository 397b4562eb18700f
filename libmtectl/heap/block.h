/* SPDX-License-Identifier: MIT */
/* Blocks of any size, as the entry points see them. */
#ifndef HEAP_BLOCK_H
#define HEAP_BLOCK_H

#include "heap/control.h"

/* A live block: a slot of @span, or else @extent. */
struct block {
	uintptr_t address;
	size_t size;
	struct heap_span *span;
	size_t index;
	struct heap_extent *extent;
};

/* @frame is that of the function which the program called; stacks start there. */
void *block_allocate(size_t size, size_t alignment, uintptr_t frame);
void block_free(void *pointer, uintptr_t frame);
void block_free_plain(void *pointer);
bool block_containing(uintptr_t address, struct block *block);
/* These report a pointer that is not a live block, and then return false or 0. */
bool block_find(const void *pointer, struct block *block);
size_t block_size(const void *pointer);

bool block_resize(struct block *block, size_t size, uintptr_t frame);
void *block_move(void *pointer, const struct block *block, size_t size, size_t alignment,
		 uintptr_t frame);
void block_trim(bool unmap);
size_t block_bytes_in_use(void);

#endif
