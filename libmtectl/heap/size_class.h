/* SPDX-License-Identifier: MIT */
/* A class for each granule up to HEAP_EXACT_MAX, then sixteen for each doubling. */
#ifndef HEAP_SIZE_CLASS_H
#define HEAP_SIZE_CLASS_H

#include "heap/control.h"

#define EXACT_CLASSES (HEAP_EXACT_MAX / MTECTL_GRANULE)
#define EXACT_MAX_LOG 10
#define CLASSES (EXACT_CLASSES + 16 * 7)

/* @size is from 1 to HEAP_SMALL_MAX. */
static inline unsigned int class_for(size_t size)
{
	size_t last = size - 1;
	unsigned int log;

	if (last < HEAP_EXACT_MAX)
		return last / MTECTL_GRANULE;
	log = 63 - __builtin_clzl(last);
	return EXACT_CLASSES + (log - EXACT_MAX_LOG) * 16 + (last >> (log - 4)) - 16;
}

static inline size_t class_size(unsigned int size_class)
{
	size_t above = size_class - EXACT_CLASSES;

	if (size_class < EXACT_CLASSES)
		return (size_class + 1UL) * MTECTL_GRANULE;
	return (above % 16 + 17) << (above / 16 + EXACT_MAX_LOG - 4);
}

#endif
