// SPDX-License-Identifier: MIT
/* The out-of-line parts of allocating and freeing, which all hooks for blocks share. */
#include "hooks/entry.h"

void *allocate(size_t size, size_t alignment, uintptr_t frame)
{
	void *block;

	if (alignment <= MTECTL_GRANULE &&
	    (allocate_fast(size, &block) || allocate_traced(size, frame, &block)))
		return block;
	return heap_is_enabled() ? block_allocate(size, alignment, frame) : NULL;
}

NOINLINE void release_slow(void *pointer)
{
	block_free(pointer, THIS_FRAME);
	KEEP_FRAME();
}

NOINLINE void release_traced(void *pointer, uint16_t *state, size_t slot_size)
{
	struct slot slot = { (uintptr_t)pointer, state };
	size_t size_minus_1 = *state ^ slot_key(slot.pointer) ^ SLOT_TRACED;

	if (unlikely(size_minus_1 >= heap.mode.traced_limit ||
		     !slot_free(slot, *state, slot_size, size_minus_1, true, THIS_FRAME)))
		block_free(pointer, THIS_FRAME);
	KEEP_FRAME();
}

NOINLINE void release_call(void *pointer)
{
	release(pointer);
}
