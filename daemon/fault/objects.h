/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The part of the heap's diagnosis that knows the objects of servers' own allocators. */
#ifndef FAULT_OBJECTS_H
#define FAULT_OBJECTS_H

#include "abi/layout.h"
#include "abi/object_layout.h"
#include "fault/source.h"

/*
 * If a heap block served such an allocator, turns @block into its object and takes the labels out
 * of its stacks. If it had small objects, @block is left without a place or size.
 */
void object_from_block(const struct target *target, struct block *block);

/*
 * Looks for a pointer's object among the small ones in the live heap block at @start. Unless
 * @may_guess, it gives a cause only if it finds the object.
 */
bool blame_small_object(const struct inquiry *inquiry, const struct heap_control *heap,
			uint64_t start, bool may_guess);

/* If the block is an object, tells a double free from other causes. Only a bad canary matters of @error. */
void object_settle_cause(struct diagnosis *diagnosis, enum heap_error_kind error);

#endif
