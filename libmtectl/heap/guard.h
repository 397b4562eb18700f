/* SPDX-License-Identifier: MIT */
/* The end of a block: a canary up to the granule's end, then granules with another tag. */
#ifndef HEAP_GUARD_H
#define HEAP_GUARD_H

#include "heap/control.h"

#define GUARD_SIZE 64

typedef uint8_t any_granule __attribute__((__vector_size__(16), __aligned__(1), __may_alias__));

static inline size_t granule_up(size_t size)
{
	return align_up(size, MTECTL_GRANULE);
}

static inline any_granule *last_granule(uintptr_t block, size_t size_minus_1)
{
	return (any_granule *)(block + (size_minus_1 & -MTECTL_GRANULE));
}

static inline any_granule canary_for(size_t size_minus_1)
{
	return ((const any_granule *)heap.canaries)[size_minus_1 % MTECTL_GRANULE];
}

/* For a block that is still zero. */
static inline void canary_write(uintptr_t block, size_t size_minus_1)
{
	*last_granule(block, size_minus_1) = canary_for(size_minus_1);
}

static inline bool canary_is_intact(uintptr_t block, size_t size_minus_1)
{
	any_granule found = *last_granule(block, size_minus_1), canary = canary_for(size_minus_1);
	uint64_t damaged;

	/* Keeps the canary's bytes that differ. The block's own are zero in the pattern. */
	__asm__("cmeq %1.16b, %1.16b, %2.16b\n"
		"bic %1.16b, %2.16b, %1.16b\n"
		"umaxp %1.4s, %1.4s, %1.4s\n"
		"fmov %0, %d1"
		: "=r"(damaged), "+&w"(found)
		: "w"(canary));
	return !damaged;
}

/* For a granule that has data. The old canary, if it is intact, leaves zeroes. */
static inline void canary_remove(uintptr_t block, size_t size_minus_1)
{
	*last_granule(block, size_minus_1) ^= canary_for(size_minus_1);
}

static inline void canary_add(uintptr_t block, size_t size_minus_1)
{
	any_granule canary = canary_for(size_minus_1);

	*last_granule(block, size_minus_1) =
		(*last_granule(block, size_minus_1) & (any_granule)(canary == 0)) | canary;
}

void zero_and_tag(uintptr_t pointer, size_t size);
void tag_only(uintptr_t pointer, size_t size);
void fill_bytes(uintptr_t pointer, size_t size, uint8_t value);
void copy_bytes(void *to, const void *from, size_t size);
bool is_zero(uintptr_t pointer, size_t size);
/* The opposite, and whatever tags the memory has. */
bool has_data(uintptr_t address, size_t size);

#endif
