// SPDX-License-Identifier: MIT
/* Every case that the fast paths in slot.h leave out. */
#include "heap/start.h"
#include "heap/block.h"
#include "heap/error.h"
#include "heap/large.h"
#include "heap/remap.h"
#include "heap/slot.h"
#include "heap/span.h"

/* Spans are aligned to a unit, so a slot is aligned as its size is. */
static unsigned int aligned_class(size_t size, size_t alignment)
{
	unsigned int size_class = class_for(align_up(size, alignment));

	while (alignment > MTECTL_GRANULE && class_size(size_class) % alignment)
		size_class++;
	return size_class;
}

static inline uint32_t capture(uintptr_t frame, uint32_t parent)
{
	return stack_capture(thread_cache_peek(), frame, parent);
}

static NOINLINE void *trace_allocation(struct slot slot, uintptr_t frame)
{
	*stack_id_of(slot.state) = capture(frame, 0);
	return (void *)slot.pointer;
}

/* Records a small block's size, and guards up to @guard bytes of the rest of its slot. */
MTECTL_INLINE void *set_size(struct slot slot, struct heap_span *span, size_t size, size_t guard,
			     uint32_t options, uintptr_t frame)
{
	size_t end = granule_up(size);

	slot_begin(slot, span->sizes ? 0 : size - 1, options & HEAP_STACKS);
	if (span->sizes)
		span->sizes[slot.state - span->states] = size;
	if (end < span->slot_size)
		mtectl_granules_store(mtectl_address_of(slot.pointer) + end,
				      min_size(span->slot_size - end, guard), false);
	return options & HEAP_STACKS ? trace_allocation(slot, frame) : (void *)slot.pointer;
}

MTECTL_INLINE void *hand_out(struct slot slot, struct heap_span *span, size_t size,
			     uint32_t options, uintptr_t frame)
{
	canary_write(slot.pointer, size - 1);
	return set_size(slot, span, size, GUARD_SIZE, options, frame);
}

static void *try_allocate(size_t size, size_t alignment, size_t room, uintptr_t frame)
{
	struct cache *cache = thread_cache();
	struct heap_extent *extent;
	unsigned int size_class;
	uint32_t options;
	struct slot slot;

	if (unlikely(!cache) && !heap_start())
		return NULL;
	options = heap_options();
	if (unlikely(options & HEAP_AUDIT))
		large_unseal();

	if (size > HEAP_SMALL_MAX || alignment > HEAP_UNIT) {
		extent = large_allocate(size, alignment, room,
					options & HEAP_STACKS ? capture(frame, 0) : 0);
		return extent ? (void *)extent->block : NULL;
	}

	size_class = aligned_class(min_size(room, HEAP_SMALL_MAX), alignment);
	slot = cache_take(cache, size_class, options & HEAP_AUDIT);
	if (!slot.pointer)
		return NULL;
	if (unlikely(options & HEAP_AUDIT))
		zero_and_tag(slot.pointer, class_size(size_class));
	return hand_out(slot, unit_at(slot.pointer)->span, size, options, frame);
}

static NOINLINE void *allocate_or_trim(size_t size, size_t alignment, uintptr_t frame)
{
	void *pointer = try_allocate(size, alignment, size, frame);

	if (likely(pointer) || !heap.high)
		return pointer;
	block_trim(true);
	return try_allocate(size, alignment, size, frame);
}

/* The block is zeroed. @alignment is a power of two. */
void *block_allocate(size_t size, size_t alignment, uintptr_t frame)
{
	struct cache *cache = thread_cache_peek();
	uint32_t options = heap_options();
	struct heap_span *span;
	struct slot slot;

	if (cache && size - 1 < HEAP_SMALL_MAX && alignment <= MTECTL_GRANULE &&
	    !(options & HEAP_AUDIT) && cache_pop(cache, class_for(size), &slot, &span))
		return hand_out(slot, span, size, options, frame);
	return allocate_or_trim(size + !size, alignment, frame);
}

MTECTL_INLINE bool find(uintptr_t pointer, struct block *block)
{
	struct heap_span *span = unit_at(pointer)->span;
	uintptr_t address = mtectl_address_of(pointer);

	if (span)
		return block_in_span(span, address, block) && block->address == address &&
		       slot_tag(span->states[block->index]) == pointer >> MTECTL_TAG_SHIFT;
	return block_in_extent(unit_at(pointer)->extent, block) && block->address == pointer;
}

bool block_find(const void *pointer, struct block *block)
{
	uintptr_t tagged = (uintptr_t)pointer;

	if (unlikely(!find(tagged, block))) {
		heap_error(HEAP_BAD_FREE, tagged);
		return false;
	}
	if (unlikely(!block_is_remapped(block) && !canary_is_intact(tagged, block->size - 1))) {
		heap_error(HEAP_BAD_CANARY, tagged);
		canary_add(tagged, block->size - 1);
	}
	return true;
}

size_t block_size(const void *pointer)
{
	struct block block;

	if (likely(find((uintptr_t)pointer, &block)))
		return block.size;
	heap_error(HEAP_BAD_FREE, (uintptr_t)pointer);
	return 0;
}

/* Marks a small block as freed, and returns its slot, which has yet to be retagged. */
MTECTL_INLINE struct slot end_block(uintptr_t pointer, const struct block *block, uint32_t options,
				    uintptr_t frame)
{
	struct slot slot = { pointer, &block->span->states[block->index] };

	if (options & HEAP_STACKS) {
		uint32_t parent = *slot.state & SLOT_TRACED ? *stack_id_of(slot.state) : 0;

		slot_remember(slot, block->size, capture(frame, parent));
	}
	*slot.state = (*slot.state & ~SLOT_TRACED) | SLOT_FREE |
		      (options & HEAP_STACKS ? SLOT_TRACED : 0);
	slot.pointer = next_pointer(pointer);
	return slot;
}

/* Without @cache, a slot goes straight back to its span. */
MTECTL_INLINE void free_to(struct cache *cache, void *pointer, uintptr_t frame)
{
	uint32_t options = heap_options() & (frame ? ~0U : ~HEAP_STACKS);
	struct block block;
	struct slot slot;

	if (!block_find(pointer, &block))
		return;
	/* Without pages of our own there, the block can only be leaked. */
	if (unlikely(block_is_remapped(&block)) && !block_undo_remap(&block))
		return;
	if (!block.span) {
		if (!large_free(block.extent, options,
				options & HEAP_STACKS ? capture(frame, block.extent->stack) : 0))
			heap_error(HEAP_BAD_FREE, (uintptr_t)pointer);
		return;
	}

	slot = end_block((uintptr_t)pointer, &block, options, frame);
	if (options & HEAP_AUDIT)
		tag_only(slot.pointer, granule_up(block.size));
	else
		zero_and_tag(slot.pointer, block.span->slot_size);
	cache_give(cache, block.span, slot, options & HEAP_AUDIT);
}

static NOINLINE void free_anything(void *pointer, uintptr_t frame)
{
	free_to(thread_cache(), pointer, frame);
}

/* Not for audit mode. */
MTECTL_INLINE void free_with(void *pointer, uint32_t options, uintptr_t frame)
{
	struct cache *cache = thread_cache_peek();
	struct block block;
	struct slot slot;

	if (unlikely(!cache || !find((uintptr_t)pointer, &block) || !block.span ||
		     block.span->remapped_pages || !cache_has_room(cache, block.span) ||
		     !canary_is_intact((uintptr_t)pointer, block.size - 1))) {
		free_anything(pointer, frame);
		return;
	}
	slot = end_block((uintptr_t)pointer, &block, options, frame);
	cache_push(cache, block.span, slot);
	/* The slot is in our own cache by now, where nobody else looks. */
	zero_and_tag(slot.pointer, block.span->slot_size);
}

/* For when the options are known to be plain. Needing no frame, it can be a tail call. */
void block_free_plain(void *pointer)
{
	free_with(pointer, 0, 0);
}

void block_free(void *pointer, uintptr_t frame)
{
	if ((heap_options() & (HEAP_STACKS | HEAP_AUDIT)) == HEAP_STACKS)
		free_with(pointer, HEAP_STACKS, frame);
	else if (heap.mode.fast_limit)
		block_free_plain(pointer);
	else
		free_anything(pointer, frame);
}

/* Resizes without moving, unless that would waste memory. What is gained is zero. */
bool block_resize(struct block *block, size_t size, uintptr_t frame)
{
	uint32_t options = heap_options();
	struct heap_span *span = block->span;
	size_t end = granule_up(block->size);
	struct slot slot;

	if (block_is_remapped(block))
		return false;
	if (!span) {
		if (size <= HEAP_SMALL_MAX || !large_resize(block->extent, size))
			return false;
		block->extent->stack = options & HEAP_STACKS ? capture(frame, 0) : 0;
		return true;
	}

	if (size > span->slot_size || granule_up(size) < span->slot_size - span->slot_size / 4)
		return false;
	slot.state = &span->states[block->index];
	slot.pointer = mtectl_with_tag(block->address, slot_tag(*slot.state));
	canary_remove(slot.pointer, block->size - 1);
	if (granule_up(size) > end)
		zero_and_tag(slot.pointer + end, granule_up(size) - end);
	canary_add(slot.pointer, size - 1);
	set_size(slot, span, size, size < block->size ? span->slot_size : GUARD_SIZE, options,
		 frame);
	return true;
}

/* Returns NULL, and leaves the block alone, if there is no memory. */
void *block_move(void *pointer, const struct block *block, size_t size, size_t alignment,
		 uintptr_t frame)
{
	size_t kept = min_size(size, block->size), room = size;
	void *moved;

	/* Headroom makes growth in small steps linear. For a large block it is never touched. */
	if (size > block->size && size > HEAP_SMALL_MAX && size < SIZE_MAX / 2)
		room += size / 2;
	else if (size > block->size && size > HEAP_EXACT_MAX && size - block->size < size / 8)
		room += size / 8;

	moved = try_allocate(size, alignment, room, frame) ?:
							     block_allocate(size, alignment, frame);
	if (!moved)
		return NULL;
	if (block->span)
		copy_bytes(moved, pointer, kept);
	else
		large_move((uintptr_t)moved, block->extent, kept, !(heap_options() & HEAP_AUDIT));
	block_free(pointer, frame);
	return moved;
}

void block_trim(bool unmap)
{
	cache_flush(thread_cache_peek());
	span_trim(unmap);
	large_trim(unmap);
}

bool block_is_worth_moving(const void *pointer)
{
	struct cache *cache = thread_cache_peek();
	struct block block;

	if (!(heap_options() & HEAP_ENABLED) || !find((uintptr_t)pointer, &block) || !block.span)
		return false;
	/* Cached slots would keep their spans from ever being empty. */
	if (cache)
		cache_flush_class(cache, block.span->size_class);
	return arena_is_worth_emptying(block.span);
}

void *block_allocate_uncached(size_t size, size_t alignment, uintptr_t frame)
{
	struct cache *cache = thread_cache();
	struct slot slot;

	if (!cache || size - 1 >= HEAP_SMALL_MAX || alignment > HEAP_UNIT ||
	    !arena_take(cache->arena, aligned_class(size, alignment), &slot, 1, TAKE_FULLEST))
		return block_allocate(size, alignment, frame);
	return hand_out(slot, unit_at(slot.pointer)->span, size, heap_options(), frame);
}

void block_free_uncached(void *pointer, uintptr_t frame)
{
	free_to(NULL, pointer, frame);
}

struct heap_totals block_totals(void)
{
	struct heap_totals totals = { .allocated = large_bytes_in_use() };

	totals.active = totals.allocated;
	for (unsigned int size_class = 0; size_class < CLASSES; size_class++) {
		struct class_totals class = arena_class_totals(size_class);

		totals.allocated += class.slots * class.slot_size;
		totals.active += class.spans * class.span_size;
	}
	totals.resident = totals.active + span_idle_bytes();
	return totals;
}

size_t block_bytes_in_use(void)
{
	return block_totals().allocated;
}
