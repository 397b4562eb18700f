// SPDX-License-Identifier: MIT
/* Every case that the fast paths in slot.h leave out. */
#include "block.h"
#include "error.h"
#include "large.h"
#include "slot.h"
#include "span.h"

/* Spans are aligned to a unit, so a slot is aligned as its size is. */
static unsigned int aligned_class(size_t size, size_t alignment)
{
	unsigned int size_class = class_for(align_up(size, alignment));

	while (alignment > MTECTL_GRANULE && class_size(size_class) % alignment)
		size_class++;
	return size_class;
}

/* Records a small block's size, and guards the rest of its slot. */
static void set_size(struct slot slot, struct heap_span *span, size_t size, size_t guard,
		     struct cache *cache, uint32_t options, uintptr_t frame)
{
	size_t end = granule_up(size);

	*slot.state = live_state(slot.pointer, size) | (options & HEAP_STACKS ? SLOT_TRACED : 0);
	if (span->sizes)
		span->sizes[slot.state - span->states] = size;
	if (end < span->slot_size)
		mtectl_granules_store(mtectl_address_of(slot.pointer) + end,
				      min_size(span->slot_size - end, guard), false);
	if (options & HEAP_STACKS)
		trace_allocation(cache, slot.state, frame);
}

static void *try_allocate(size_t size, size_t alignment, size_t room, uintptr_t frame)
{
	struct cache *cache = thread_cache(true);
	struct heap_extent *extent;
	struct heap_span *span;
	uint32_t options;
	struct slot slot;

	if (unlikely(!cache) && !heap_start())
		return NULL;
	options = heap_options();
	if (unlikely(options & HEAP_AUDIT))
		large_unseal();

	if (size > HEAP_SMALL_MAX || alignment > HEAP_UNIT) {
		extent = large_allocate(size, alignment, room,
					options & HEAP_STACKS ? stack_capture(cache, frame, 0) : 0);
		return extent ? (void *)extent->block : NULL;
	}

	slot = cache_take(cache, aligned_class(min_size(room, HEAP_SMALL_MAX), alignment),
			  options & HEAP_AUDIT);
	if (!slot.pointer)
		return NULL;
	span = unit_at(slot.pointer)->span;
	if (unlikely(options & HEAP_AUDIT))
		zero_and_tag(slot.pointer, span->slot_size);
	canary_write(slot.pointer, size);
	set_size(slot, span, size, GUARD_SIZE, cache, options, frame);
	return (void *)slot.pointer;
}

/* The block is zeroed. @alignment is a power of two. */
void *block_allocate(size_t size, size_t alignment, uintptr_t frame)
{
	void *pointer;

	size += !size;
	pointer = try_allocate(size, alignment, size, frame);
	if (likely(pointer) || !heap.high)
		return pointer;
	block_trim(true);
	return try_allocate(size, alignment, size, frame);
}

static bool in_span(struct heap_span *span, uintptr_t address, struct block *block)
{
	size_t index = (uint32_t)(address - span->start) / span->slot_size;

	if (index >= span->slot_count || span->states[index] & SLOT_FREE)
		return false;
	block->address = span->start + index * span->slot_size;
	block->size = span->sizes ? span->sizes[index] : exact_size(span->states[index]);
	block->span = span;
	block->index = index;
	return true;
}

static bool in_extent(struct heap_extent *extent, struct block *block)
{
	if (!extent || extent->state != EXTENT_LIVE)
		return false;
	block->address = extent->block;
	block->size = extent->block_size;
	block->span = NULL;
	block->extent = extent;
	return true;
}

/* The heap owns @address, which has no tag. */
bool block_containing(uintptr_t address, struct block *block)
{
	const struct heap_unit *unit = unit_at(address);

	if (address < heap.origin) {
		if (!unit->span || !in_span(unit->span, address, block))
			return false;
	} else {
		while (!unit->extent && unit > unit_at(heap.origin))
			unit--;
		if (!in_extent(unit->extent, block))
			return false;
	}
	return address - block->address < block->size;
}

static inline bool find(uintptr_t pointer, struct block *block)
{
	struct heap_span *span = unit_at(pointer)->span;
	uintptr_t address = mtectl_address_of(pointer);

	if (span)
		return in_span(span, address, block) && block->address == address &&
		       state_matches(span->states[block->index], pointer);
	return in_extent(unit_at(pointer)->extent, block) && block->address == pointer;
}

static inline bool find_or_report(uintptr_t pointer, struct block *block)
{
	if (unlikely(!find(pointer, block))) {
		heap_error(HEAP_BAD_FREE, pointer);
		return false;
	}
	if (unlikely(!canary_is_intact(pointer, block->size))) {
		heap_error(HEAP_BAD_CANARY, pointer);
		move_end(pointer, block->size, block->size);
	}
	return true;
}

bool block_find(const void *pointer, struct block *block)
{
	return find_or_report((uintptr_t)pointer, block);
}

size_t block_size(const void *pointer)
{
	struct block block;

	if (likely(find((uintptr_t)pointer, &block)))
		return block.size;
	heap_error(HEAP_BAD_FREE, (uintptr_t)pointer);
	return 0;
}

static void free_large(struct heap_extent *extent, struct cache *cache, uint32_t options,
		       uintptr_t frame)
{
	uint32_t stack = options & HEAP_STACKS ? stack_capture(cache, frame, extent->stack) : 0;

	if (!large_free(extent, options, stack))
		heap_error(HEAP_BAD_FREE, extent->block);
}

void block_free(void *pointer, uintptr_t frame)
{
	uint32_t options = heap_options();
	struct cache *cache = thread_cache(false);
	unsigned int traced = 0;
	struct block block;
	struct slot slot;

	if (!find_or_report((uintptr_t)pointer, &block))
		return;
	if (!block.span) {
		free_large(block.extent, cache, options, frame);
		return;
	}

	slot = (struct slot){ (uintptr_t)pointer, &block.span->states[block.index] };
	if (options & HEAP_STACKS)
		traced = trace_free(cache, slot, block.size, frame);
	*slot.state |= SLOT_FREE | traced;
	slot.pointer = next_pointer(slot.pointer);
	if (unlikely(options & HEAP_AUDIT))
		tag_only(slot.pointer, granule_up(block.size));
	else
		zero_and_tag(slot.pointer, block.span->slot_size);
	cache_give(cache, block.span->size_class, slot, options & HEAP_AUDIT);
}

/* Resizes without moving, unless that would waste memory. What is gained is zero. */
bool block_resize(struct block *block, size_t size, uintptr_t frame)
{
	uint32_t options = heap_options();
	struct heap_span *span = block->span;
	struct cache *cache = thread_cache(true);
	struct slot slot;

	if (!span) {
		if (size <= HEAP_SMALL_MAX || !large_resize(block->extent, size))
			return false;
		block->extent->stack = options & HEAP_STACKS ? stack_capture(cache, frame, 0) : 0;
		return true;
	}

	if (size > span->slot_size || granule_up(size) < span->slot_size - span->slot_size / 4)
		return false;
	slot.state = &span->states[block->index];
	slot.pointer = mtectl_with_tag(block->address, *slot.state & SLOT_TAG_MASK);
	move_end(slot.pointer, block->size, size);
	set_size(slot, span, size, size < block->size ? span->slot_size : GUARD_SIZE, cache,
		 options, frame);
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
	else if (size > block->size && size - block->size < size / 8)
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

size_t block_bytes_in_use(void)
{
	return arena_bytes_in_use() + large_bytes_in_use();
}
