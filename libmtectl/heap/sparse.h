/* SPDX-License-Identifier: MIT */
/* Notices size classes whose blocks the program leaves untouched. */
#ifndef HEAP_SPARSE_H
#define HEAP_SPARSE_H

#include "heap/control.h"

/* A large block keeps two pages resident, so below this size it would save little. */
static inline bool sparse_may_apply(size_t size)
{
	return size >= 4 * heap.page_size;
}

/* To be asked when a block of @size_class would take new memory. */
bool sparse_prefers_large(unsigned int size_class);
/* @pointer is the small block that was made after sparse_prefers_large() said no. */
void sparse_watch(unsigned int size_class, uintptr_t pointer);

#endif
