/* SPDX-License-Identifier: MIT */
/* The heap's address space, and how much of it may stay mapped when it is free. */
#ifndef HEAP_REGION_H
#define HEAP_REGION_H

#include "heap/control.h"

bool region_start(void);

/* Each returns new addresses, which are mapped and zero, or else 0. */
uintptr_t region_take_span(size_t size);
uintptr_t region_take_extent(size_t size);
void *region_take_struct(size_t size);
uint16_t *region_take_states(size_t count);

/* The same without the mapping. */
uintptr_t region_take_unmapped_extent(size_t size);
/* Maps a span or extent anew. */
bool region_map(uintptr_t start, size_t size);
/* Stack ids are two thirds of a slot's metadata. They are mapped while some span holds them. */
bool region_hold_stack_ids(const uint16_t *first_state, size_t count);
void region_release_stack_ids(const uint16_t *first_state, size_t count);
/* The depot's stacks are mapped as they are needed. */
bool region_grow_depot(size_t stacks);
/* Whether the kernel would map @size more bytes for blocks. */
bool region_can_grow(size_t size);

extern bool region_limited HIDDEN;

/*
 * Whether mapped memory counts against a limit even while it is absent: strict overcommit,
 * RLIMIT_AS, RLIMIT_DATA or mlockall(). It is found out anew as the heap grows.
 */
static inline bool region_is_limited(void)
{
	return __atomic_load_n(&region_limited, __ATOMIC_RELAXED);
}

/* After mlockall(): with MCL_FUTURE, and, at the cost of a system call, with either flag. */
bool region_locks_new_mappings(void);
bool region_is_all_locked(void);
/* True once for each MiB that has been mapped for large blocks. */
bool region_has_grown(void);

/* A use of unmapped memory kills. Where bugs are to be survived, only a limit is worth that. */
static inline bool region_may_unmap(void)
{
	return region_is_limited() || (heap_options() & (HEAP_CHECKS | HEAP_AUDIT)) == HEAP_CHECKS;
}

/* Each hole costs the process a mapping. Whether one of @size may join the caller's @holes. */
bool region_may_add_hole(size_t holes, size_t size);

static inline uint32_t *stack_id_of(const uint16_t *state)
{
	return (uint32_t *)((uintptr_t)state * 2 + heap.stack_id_bias);
}

#endif
