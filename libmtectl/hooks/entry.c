// SPDX-License-Identifier: MIT
/* The parts of the entry points that never turn to the next allocator. */
#include "hooks/entry.h"

/* NULL means that the next allocator should try. */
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
	size_t last = *state ^ slot_key(slot.pointer) ^ SLOT_TRACED;

	if (unlikely(last >= heap.mode.traced_limit ||
		     !slot_free(slot, *state, slot_size, last, true, THIS_FRAME)))
		block_free(pointer, THIS_FRAME);
	KEEP_FRAME();
}

NOINLINE void release_call(void *pointer)
{
	release(pointer);
}
