/* SPDX-License-Identifier: MIT */
#ifndef HEAP_EXTENT_H
#define HEAP_EXTENT_H

#include "heap/control.h"

/* The caller holds the lock of large.c. Sizes are multiples of HEAP_UNIT. */
struct heap_extent *extent_take(size_t size);
bool extent_grow(struct heap_extent *extent, size_t size);
void extent_give(struct heap_extent *extent);
void extent_unmap_free(void);

#endif
