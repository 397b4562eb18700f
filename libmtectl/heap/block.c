// SPDX-License-Identifier: MIT
/* Allocating, freeing and resizing, in every case that the fast paths in slot.h leave out. */
#include "heap/advice.h"
#include "heap/block.h"
#include "heap/error.h"
#include "heap/large.h"
#include "heap/remap.h"
#include "heap/slot.h"
#include "heap/span.h"
#include "heap/sparse.h"
#include "heap/start.h"

/* Under a memory limit, realloc() moves the pages of a block this large instead of copying them. */
#define MOVE_PAGES_SIZE (1UL << 20)
#define LIMITED_HEADROOM (2UL << 20)

/* What the heap was refused when it set heap_header.is_passing_on. */
static size_t refused_size;
static bool has_shown_stripped_pointer;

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

static inline void *allocate_large(size_t size, size_t alignment, size_t room, uint32_t options,
				   uintptr_t frame)
{
	struct heap_extent *extent = large_allocate(size, alignment, room,
						    options & HEAP_STACKS ? capture(frame, 0) : 0);

	if (!extent)
		return NULL;
	/* Cached slots keep whole spans mapped, which the program may now need the room of. */
	if (unlikely(region_is_limited()) && region_has_grown()) {
		cache_flush(thread_cache_peek());
		span_trim(false);
	}
	return (void *)extent->block;
}

/* For a class that has no prepared slot left. The pointer is 0 if a large block is better. */
static NOINLINE struct slot take_unless_sparse(struct cache *cache, unsigned int size_class,
					       size_t size, unsigned int flags)
{
	struct slot slot = { 0 };

	if (sparse_prefers_large(size_class) && large_is_economical(size))
		return slot;
	slot = cache_take(cache, size_class, flags);
	sparse_watch(size_class, slot.pointer);
	return slot;
}

static void *try_allocate(size_t size, size_t alignment, size_t room, uintptr_t frame)
{
	struct cache *cache = thread_cache();
	unsigned int size_class, flags = 0;
	uint32_t options;
	struct slot slot;

	if (unlikely(!cache) && !heap_start())
		return NULL;
	options = heap_options();
	if (unlikely(options & HEAP_AUDIT)) {
		flags = TAKE_STALE;
		large_unseal();
		span_fill_holes();
	}
	if (size > HEAP_SMALL_MAX || alignment > HEAP_UNIT)
		return allocate_large(size, alignment, room, options, frame);

	size_class = aligned_class(min_size(room, HEAP_SMALL_MAX), alignment);
	slot = cache_take(cache, size_class,
			  sparse_may_apply(size) ? flags | TAKE_PREPARED : flags);
	if (!slot.pointer) {
		if (!sparse_may_apply(size))
			return NULL;
		slot = take_unless_sparse(cache, size_class, size, flags);
		if (!slot.pointer)
			return allocate_large(size, alignment, size, options, frame);
	}
	if (unlikely(flags))
		zero_and_tag(slot.pointer, class_size(size_class));
	return hand_out(slot, unit_at(slot.pointer)->span, size, options, frame);
}

/*
 * The caller now turns to the old allocator, whose blocks are not checked. That is no loss if the
 * request is one that the kernel refuses to anybody.
 */
static void note_refusal(size_t size)
{
	if (size > HEAP_SMALL_MAX && !os_can_commit(size))
		return;
	refused_size = align_up(size, HEAP_UNIT);
	__atomic_store_n(&heap_header.is_passing_on, true, __ATOMIC_RELAXED);
}

static NOINLINE void *allocate_or_trim(size_t size, size_t alignment, uintptr_t frame)
{
	void *pointer = try_allocate(size, alignment, size, frame);

	if (unlikely(!pointer) && heap.high) {
		block_trim(true);
		pointer = try_allocate(size, alignment, size, frame);
		if (!pointer)
			note_refusal(size);
	}
	/* A freed slot may serve one request while the next is still refused, so ask the kernel. */
	if (unlikely(heap_header.is_passing_on) && pointer && region_can_grow(refused_size))
		__atomic_store_n(&heap_header.is_passing_on, false, __ATOMIC_RELAXED);
	return pointer;
}

/* Serves a small block from the thread's cache, in a slot for @room bytes, if it can. */
MTECTL_INLINE bool allocate_cached(size_t size, size_t alignment, size_t room, uintptr_t frame,
				   void **pointer)
{
	struct cache *cache = thread_cache_peek();
	uint32_t options = heap_options();
	struct heap_span *span;
	struct slot slot;

	if (!cache || room - 1 >= HEAP_SMALL_MAX || alignment > MTECTL_GRANULE ||
	    options & HEAP_AUDIT || !cache_pop(cache, class_for(room), &slot, &span))
		return false;
	*pointer = hand_out(slot, span, size, options, frame);
	return true;
}

/* The block is zeroed. @alignment is a power of two. */
void *block_allocate(size_t size, size_t alignment, uintptr_t frame)
{
	void *pointer;

	if (allocate_cached(size, alignment, size, frame, &pointer))
		return pointer;
	return allocate_or_trim(size + !size, alignment, frame);
}

/*
 * A pointer that has only lost its tag is no bug. The kernel reads through the first such pointer,
 * so that the module records it and stops checking accesses. Without the module, that read fails.
 */
static NOINLINE bool find_stripped(uintptr_t pointer, struct block *block)
{
	struct heap_span *span = unit_at(pointer)->span;

	/* With anything in its top byte, the pointer cannot equal the address. */
	if (!span || !block_in_span(span, span->slot_count, mtectl_address_of(pointer), block) ||
	    block->address != pointer)
		return false;
	if (heap_options() & HEAP_CHECKS && !has_shown_stripped_pointer) {
		has_shown_stripped_pointer = true;
		os_is_readable(pointer);
	}
	return true;
}

MTECTL_INLINE bool find_or_report(uintptr_t pointer, struct block *block)
{
	if (likely(block_at(pointer, block)) || find_stripped(pointer, block))
		return true;
	heap_error(HEAP_BAD_FREE, pointer);
	return false;
}

/*
 * Discarding a page zeroes a canary there, and resets the page's tags, which no overflow does. For
 * a small block that is accessed afterwards, the module restores both.
 */
static bool has_lost_canary(const struct block *block)
{
	uintptr_t end = block->address + granule_up(block->size);

	return !mtectl_granule_tag(block->span ? end - MTECTL_GRANULE : end);
}

static NOINLINE void restore_canary(const struct block *block)
{
	uintptr_t pointer = (uintptr_t)block->pointer;

	if (!has_lost_canary(block))
		heap_error(HEAP_BAD_CANARY, pointer);
	canary_add(pointer, block->size - 1);
}

bool block_find(const void *pointer, struct block *block)
{
	if (unlikely(!find_or_report((uintptr_t)pointer, block)))
		return false;
	if (unlikely(!block_is_remapped(block) &&
		     !canary_is_intact((uintptr_t)block->pointer, block->size - 1)))
		restore_canary(block);
	return true;
}

size_t block_size(const void *pointer)
{
	struct block block;

	return find_or_report((uintptr_t)pointer, &block) ? block.size : 0;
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

	if (unlikely(block.span->advice))
		advice_undo(&block);
	slot = end_block((uintptr_t)block.pointer, &block, options, frame);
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

MTECTL_INLINE bool can_free_quickly(const struct cache *cache, uintptr_t pointer,
				    struct block *block)
{
	struct heap_span *span = unit_at(pointer)->span;

	return likely(span) && likely(block_at_slot(span, span->fast_count, pointer, block)) &&
	       likely(cache_has_room(cache, span)) &&
	       likely(canary_is_intact(pointer, block->size - 1));
}

/* The quick free of a small block of any class, except in audit mode. */
MTECTL_INLINE void free_with(void *pointer, uint32_t options, uintptr_t frame)
{
	struct cache *cache = thread_cache_peek();
	struct block block;
	struct slot slot;

	if (unlikely(!cache) || unlikely(!can_free_quickly(cache, (uintptr_t)pointer, &block))) {
		free_anything(pointer, frame);
		return;
	}
	slot = end_block((uintptr_t)pointer, &block, options, frame);
	cache_push(cache, block.span, slot);
	/* The slot is in our own cache by now, where nobody else looks. */
	zero_and_tag(slot.pointer, block.span->slot_size);
}

/* For a heap without stacks or audit mode. It needs no frame, so hooks reach it by a tail call. */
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
	slot.pointer = (uintptr_t)block->pointer;
	canary_remove(slot.pointer, block->size - 1);
	if (granule_up(size) > end)
		mtectl_granules_fill(slot.pointer + end, granule_up(size) - end, true);
	canary_add(slot.pointer, size - 1);
	set_size(slot, span, size, size < block->size ? span->slot_size : GUARD_SIZE, options,
		 frame);
	return true;
}

/* Headroom makes growth in small steps linear. For a large block it is never touched. */
static size_t room_for(const struct block *block, size_t size)
{
	if (size <= block->size || size >= SIZE_MAX / 2)
		return size;
	if (size > HEAP_SMALL_MAX)
		return size +
		       (region_is_limited() ? min_size(size / 8, LIMITED_HEADROOM) : size / 2);
	return size > HEAP_EXACT_MAX && size - block->size < size / 8 ? size + size / 8 : size;
}

static NOINLINE void *move_pages(const struct block *block, size_t size, uintptr_t frame)
{
	uint32_t options = heap_options(), stack = options & HEAP_STACKS ? capture(frame, 0) : 0;
	struct heap_extent *old = block->extent, *extent;

	extent = large_move_pages(old, size, room_for(block, size), stack);
	if (!extent) {
		block_trim(true);
		extent = large_move_pages(old, size, size, stack);
	}
	if (!extent)
		return NULL;
	large_free(old, options, options & HEAP_STACKS ? capture(frame, old->stack) : 0);
	return (void *)extent->block;
}

/* Returns NULL, and leaves the block alone, if there is no memory. */
void *block_move(void *pointer, const struct block *block, size_t size, size_t alignment,
		 uintptr_t frame)
{
	size_t kept = min_size(size, block->size), room = room_for(block, size);
	void *moved;

	pointer = block->pointer;
	if (!block->span && region_is_limited() && block->size >= MOVE_PAGES_SIZE &&
	    size > block->size && alignment <= MTECTL_GRANULE && !block_is_remapped(block)) {
		moved = move_pages(block, size, frame);
		if (moved)
			return moved;
	}

	if (!allocate_cached(size, alignment, room, frame, &moved))
		moved = try_allocate(size, alignment, room, frame);
	if (!moved)
		moved = block_allocate(size, alignment, frame);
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

	if (!(heap_options() & HEAP_ENABLED) || !block_at((uintptr_t)pointer, &block) ||
	    !block.span)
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
