/* SPDX-License-Identifier: MIT */
/*
 * The life of a small block, and the fast paths.
 *
 * A slot is tagged once in each cycle: freeing zeroes it and gives it the next
 * tag in the same pass, so allocating has only to record the size.
 */
#ifndef HEAP_SLOT_H
#define HEAP_SLOT_H

#include "heap/guard.h"
#include "heap/region.h"
#include "heap/stack.h"
#include "heap/thread.h"

static inline uintptr_t next_pointer(uintptr_t pointer)
{
	return mtectl_with_tag(pointer, heap.next_tag[pointer >> MTECTL_TAG_SHIFT]);
}

/* Above HEAP_EXACT_MAX, the size is kept in the span, and @size_minus_1 is 0. */
static inline void slot_begin(struct slot slot, size_t size_minus_1, bool traced)
{
	*slot.state = (size_minus_1 | (traced ? SLOT_TRACED : 0)) ^ slot_key(slot.pointer);
}

/* @stack has the allocation's as its parent. */
static inline void slot_remember(struct slot slot, size_t size, uint32_t stack)
{
	*stack_id_of(slot.state) = stack;
	heap.history[history_index((uintptr_t)slot.state, slot.pointer)] =
		(struct heap_past_block){ slot.pointer, size, stack };
}

/* @size_minus_1 is below HEAP_EXACT_MAX. Returns false on a miss. */
MTECTL_INLINE bool slot_allocate(size_t size_minus_1, bool traced, uintptr_t frame, void **block)
{
	struct cache *cache = thread_cache_peek();
	uint32_t stack = 0;
	struct slot slot;

	if (unlikely(!cache || (traced && !stack_recognise(cache, frame, &stack)) ||
		     !bin_pop(bin_at(cache, size_minus_1 & -MTECTL_GRANULE), &slot)))
		return false;
	slot_begin(slot, size_minus_1, traced);
	canary_write(slot.pointer, size_minus_1);
	if (traced)
		*stack_id_of(slot.state) = stack;
	*block = (void *)slot.pointer;
	return true;
}

/* The heap owns @pointer. Finds its state, if it is the start of a slot of an exact class. */
MTECTL_INLINE bool slot_locate(uintptr_t pointer, uint16_t **state, size_t *slot_size)
{
	const struct heap_unit *unit = unit_at(pointer);
	uint64_t reciprocal, scaled;

	/* The compiler would zero-extend each of these once more. */
	__asm__("ldp %w0, %w1, [%2, %3]"
		: "=r"(reciprocal), "=r"(*slot_size)
		: "r"(unit), "i"(offsetof(struct heap_unit, reciprocal)), "m"(*unit));
	/* The high half is the slot's index, and the low half is small only at a slot's start. */
	scaled = (uint16_t)pointer * reciprocal;
	*state = &unit->states[scaled >> 32];
	PIN(*state);
	return likely((uint32_t)scaled < (uint32_t)reciprocal);
}

/* The block is live. Returns false, having changed nothing, if block_free() is needed. */
MTECTL_INLINE bool slot_free(struct slot slot, uint64_t state, size_t slot_size,
			     size_t size_minus_1, bool traced, uintptr_t frame)
{
	struct cache *cache = thread_cache_peek();
	struct slot *top;
	struct bin *bin;

	if (unlikely(!cache))
		return false;
	bin = bin_at(cache, slot_size) - 1;
	top = bin->top;
	if (unlikely(top == bin->limit))
		return false;
	if (unlikely(!canary_is_intact(slot.pointer, size_minus_1)))
		return false;

	if (traced) {
		uint32_t stack = *stack_id_of(slot.state);

		if (unlikely(!stack_recognise(cache, frame, &stack)))
			return false;
		slot_remember(slot, size_minus_1 + 1, stack);
	}
	*slot.state = state | SLOT_FREE;
	slot.pointer = next_pointer(slot.pointer);
	*top = slot;
	bin->top = top + 1;
	mtectl_granules_store(slot.pointer, slot_size, true);
	return true;
}

#endif
