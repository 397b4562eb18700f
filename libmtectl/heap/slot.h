/* SPDX-License-Identifier: MIT */
/*
 * The life of a small block, and the fast paths.
 *
 * A slot is tagged once in each cycle: freeing zeroes it and gives it the next
 * tag in the same pass, so allocating has only to record the size.
 */
#ifndef HEAP_SLOT_H
#define HEAP_SLOT_H

#include "guard.h"
#include "region.h"
#include "stack.h"
#include "thread.h"

static inline size_t exact_size(unsigned int state)
{
	return (state >> SLOT_SIZE_SHIFT) + 1;
}

/* Above HEAP_EXACT_MAX the size bits mean nothing. */
static inline unsigned int live_state(uintptr_t pointer, size_t size)
{
	return (size - 1) << SLOT_SIZE_SHIFT | pointer >> MTECTL_TAG_SHIFT;
}

static inline bool state_matches(unsigned int state, uintptr_t pointer)
{
	return (state & (SLOT_FREE | SLOT_TAG_MASK)) == pointer >> MTECTL_TAG_SHIFT &&
	       !(state & SLOT_FREE);
}

static inline uintptr_t next_pointer(uintptr_t pointer)
{
	return mtectl_with_tag(pointer, heap.next_tag[pointer >> MTECTL_TAG_SHIFT]);
}

MTECTL_INLINE void trace_allocation(struct cache *cache, uint16_t *state, uintptr_t frame)
{
	*stack_id_of(state) = stack_capture(cache, frame, 0);
}

/* Returns the flag for the slot's new state. */
MTECTL_INLINE unsigned int trace_free(struct cache *cache, struct slot slot, size_t size,
				      uintptr_t frame)
{
	uint32_t *id = stack_id_of(slot.state);

	*id = stack_capture(cache, frame, *slot.state & SLOT_TRACED ? *id : 0);
	heap.history[history_index(slot.pointer)] =
		(struct heap_past_block){ slot.pointer, size, *id };
	return SLOT_TRACED;
}

/* @size is from 1 to HEAP_EXACT_MAX. @frame is 0 for no stack. Returns NULL on a miss. */
MTECTL_INLINE void *slot_allocate_fast(size_t size, uintptr_t frame, bool traced)
{
	struct cache *cache = thread_cache_peek();
	struct slot slot;

	if (unlikely(!cache || !bin_pop(&cache->bins[(size - 1) / MTECTL_GRANULE], &slot)))
		return NULL;
	*slot.state = live_state(slot.pointer, size) | (traced ? SLOT_TRACED : 0);
	canary_write(slot.pointer, size);
	if (traced)
		trace_allocation(cache, slot.state, frame);
	return (void *)slot.pointer;
}

/* The heap owns @pointer. Whatever is unusual or wrong is left, untouched, to block_free(). */
MTECTL_INLINE bool slot_free_fast(uintptr_t pointer, uintptr_t frame, bool traced)
{
	const struct heap_unit *unit = unit_at(pointer);
	/* The high half is the slot's index, and the low half is small only at a slot's start. */
	uint64_t scaled = (uint64_t)(uint16_t)pointer * unit->reciprocal;
	struct cache *cache = thread_cache_peek();
	struct slot slot;
	unsigned int state;
	struct bin *bin;

	if (unlikely((uint32_t)scaled >= unit->reciprocal || !cache))
		return false;
	slot = (struct slot){ pointer, &unit->states[scaled >> 32] };
	state = *slot.state;
	bin = (struct bin *)((char *)cache->bins + unit->bin_offset);
	if (unlikely(!state_matches(state, pointer) || bin_is_full(bin) ||
		     !canary_is_intact(pointer, exact_size(state))))
		return false;

	if (traced)
		state |= trace_free(cache, slot, exact_size(state), frame);
	*slot.state = state | SLOT_FREE;
	slot.pointer = next_pointer(pointer);
	bin_push(bin, slot);
	mtectl_granules_store(slot.pointer, unit->slot_size, true);
	return true;
}

#endif
