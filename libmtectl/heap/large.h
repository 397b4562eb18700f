/* SPDX-License-Identifier: MIT */
/* Blocks above HEAP_SMALL_MAX, and smaller ones that heap/sparse.c expects to stay untouched. */
#ifndef HEAP_LARGE_H
#define HEAP_LARGE_H

#include "heap/control.h"

/* The extent keeps address space for @room bytes. Returns NULL if there is none. */
struct heap_extent *large_allocate(size_t size, size_t alignment, size_t room, uint32_t stack);
bool large_resize(struct heap_extent *extent, size_t size);
/*
 * Grows a block by moving its pages, so that it is never mapped twice. On success @old is
 * unmapped, and has yet to go to large_free().
 */
struct heap_extent *large_move_pages(struct heap_extent *old, size_t size, size_t room,
				     uint32_t stack);
/* Whether a limit on mapped memory can afford a whole extent for a block of only @size. */
bool large_is_economical(size_t size);
void large_move(uintptr_t to, struct heap_extent *from, size_t size, bool discard);
/* False if another thread has freed it first. */
bool large_free(struct heap_extent *extent, uint32_t options, uint32_t stack);
void large_trim(bool unmap);
void large_unseal(void);
size_t large_bytes_in_use(void);

#endif
