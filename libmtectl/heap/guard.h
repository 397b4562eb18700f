/* SPDX-License-Identifier: MIT */
/* The end of a block: a canary up to the granule's end, then granules with another tag. */
#ifndef HEAP_GUARD_H
#define HEAP_GUARD_H

#include "control.h"

#define GUARD_SIZE 64
#define CANARY_WORD (HEAP_CANARY * 0x0101010101010101ULL)

typedef uint64_t any_word __attribute__((__may_alias__));

static inline size_t granule_up(size_t size)
{
	return align_up(size, MTECTL_GRANULE);
}

/* For a block that is still all zeroes. */
static inline void canary_write(uintptr_t block, size_t size)
{
	if (!(size % MTECTL_GRANULE))
		return;
	/* If the block ends in the granule's upper word, the second store overwrites the first. */
	*(any_word *)(block + ((size | 8) & ~7UL)) = CANARY_WORD;
	*(any_word *)(block + (size & ~7UL)) = CANARY_WORD << (size * 8 % 64);
}

static inline bool canary_is_intact(uintptr_t block, size_t size)
{
	const any_word *word = (const any_word *)(block + (size & ~7UL));

	if (!(size % MTECTL_GRANULE))
		return true;
	return !((word[0] ^ CANARY_WORD) >> (size * 8 % 64)) &&
	       (size & 8 || word[1] == CANARY_WORD);
}

void zero_and_tag(uintptr_t pointer, size_t size);
void tag_only(uintptr_t pointer, size_t size);
void fill_bytes(uintptr_t pointer, size_t size, uint8_t value);
void copy_bytes(void *to, const void *from, size_t size);
bool is_zero(uintptr_t pointer, size_t size);
void move_end(uintptr_t block, size_t old_size, size_t new_size);

#endif
