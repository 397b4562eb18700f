/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A source is an allocator whose metadata the diagnoser can read. It looks up the blocks that have
 * or had the pointer's tag, and the functions here turn those into a diagnosis.
 */
#ifndef FAULT_SOURCE_H
#define FAULT_SOURCE_H

#include "fault/diagnose.h"

/*
 * The sources, in the order in which they are asked: an allocator must come before the one that it
 * takes its memory from. Each has a function, and the cause of an access to one of its freed blocks.
 */
#define FAULT_SOURCES(SOURCE) \
	SOURCE(diagnose_pool, CAUSE_STALE_FRAME), SOURCE(diagnose_heap, CAUSE_USE_AFTER_FREE)

/* One fault, as it is put to one source. */
struct inquiry {
	const struct target *target;
	const struct mtectl_fault *fault;
	enum cause freed_cause;
	struct diagnosis *result;
};

/* A source returns true if the fault is its own, even if it finds no cause. */
typedef bool source_fn(const struct inquiry *inquiry);

#define SOURCE_FUNCTION(function, freed_cause) function
source_fn FAULT_SOURCES(SOURCE_FUNCTION);

/* Reads one element of an array in the target. */
#define READ_ELEMENT(target, array, index, object)                                   \
	target_read(target, (uint64_t)(array) + (index) * sizeof(*(object)), object, \
		    sizeof(*(object)))
#define READ(target, address, object) READ_ELEMENT(target, address, 0, object)

/* These return whether they gave a cause, which blame() always does. */
bool blame(const struct inquiry *inquiry, enum cause cause, const struct block *block);
/* For a block that has the pointer's tag. False if the access lies well inside a live one. */
bool blame_access(const struct inquiry *inquiry, const struct block *block);
/* For the blocks on either side of the address. Each is NULL unless it has the pointer's tag. */
bool blame_neighbours(const struct inquiry *inquiry, const struct block *below,
		      const struct block *above);

#endif
