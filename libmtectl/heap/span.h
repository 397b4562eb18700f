/* SPDX-License-Identifier: MIT */
/*
 * A span is a run of equal slots for small blocks. There is a size class for each granule up to
 * HEAP_EXACT_MAX, the "exact" classes, and then sixteen for each doubling.
 */
#ifndef HEAP_SPAN_H
#define HEAP_SPAN_H

#include "heap/control.h"

#define EXACT_CLASSES (HEAP_EXACT_MAX / MTECTL_GRANULE)
#define EXACT_MAX_LOG 10
#define CLASSES (EXACT_CLASSES + 16 * 7)

/* @size is from 1 to HEAP_SMALL_MAX. */
static inline unsigned int class_for(size_t size)
{
	size_t size_minus_1 = size - 1;
	unsigned int log;

	if (size_minus_1 < HEAP_EXACT_MAX)
		return size_minus_1 / MTECTL_GRANULE;
	log = 63 - __builtin_clzl(size_minus_1);
	return EXACT_CLASSES + (log - EXACT_MAX_LOG) * 16 + (size_minus_1 >> (log - 4)) - 16;
}

static inline size_t class_size(unsigned int size_class)
{
	size_t above = size_class - EXACT_CLASSES;

	if (size_class < EXACT_CLASSES)
		return (size_class + 1UL) * MTECTL_GRANULE;
	return (above % 16 + 17) << (above / 16 + EXACT_MAX_LOG - 4);
}

static inline size_t class_span_size(unsigned int size_class)
{
	size_t slot_size = class_size(size_class);

	return align_up(slot_size * (slot_size > HEAP_UNIT / 4 ? 2 : 4), HEAP_UNIT);
}

static inline size_t class_slot_count(unsigned int size_class)
{
	size_t size = class_span_size(size_class), slot_size = class_size(size_class);

	/* The next span begins with an even slot, which must not touch another even one. */
	return size % slot_size ? size / slot_size : size / slot_size & -2UL;
}

/* Returns an empty span, or NULL. With @only_prepared, none that would take new memory. */
struct heap_span *span_obtain(unsigned int size_class, bool only_prepared);
void span_retire(struct heap_span *span);
/* Gives the memory of empty spans back. @unmap_all is for when the heap was refused more. */
void span_trim(bool unmap_all);
/* For audit mode, in which a use of what was freed earlier must not kill either. */
void span_fill_holes(void);
/*
 * Leaves a span's blocks to the general code while any is advised or remapped. If it has blocks,
 * the caller holds its arena's lock.
 */
void span_update_fast_paths(struct heap_span *span);
/* In empty spans that still have their memory. */
size_t span_idle_bytes(void);

#endif
