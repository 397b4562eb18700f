// SPDX-License-Identifier: MIT
/* The malloc interface of C, POSIX and glibc. */
#include <malloc.h>
#include <stdlib.h>

#include "hooks/entry.h"

void free_sized(void *pointer, size_t size);
void free_aligned_sized(void *pointer, size_t alignment, size_t size);

static NOINLINE void *malloc_slow(size_t size)
{
	return block_allocate(size, MTECTL_GRANULE, THIS_FRAME) ?: NEXT(malloc)(size);
}

static NOINLINE void *malloc_traced(size_t size)
{
	void *block;

	return slot_allocate(size - 1, true, THIS_FRAME, &block) ? block : malloc_slow(size);
}

#define PASS_ON(name)                                                                              \
	((__typeof__(name) *)(IS_RESOLVED || heap.next[HOOK_OF(name)] ? heap.next[HOOK_OF(name)] : \
									(uintptr_t)next_##name))

/* Resolving may need a call, and with that in it an entry point would need a frame. */
static NOINLINE void *next_malloc(size_t size)
{
	return NEXT(malloc)(size);
}

static NOINLINE void next_free(void *pointer)
{
	NEXT(free)(pointer);
}

static NOINLINE size_t next_malloc_usable_size(void *pointer)
{
	return NEXT(malloc_usable_size)(pointer);
}

static NOINLINE void *next_realloc(void *pointer, size_t size)
{
	return NEXT(realloc)(pointer, size);
}

EXPORT void *malloc(size_t size)
{
	void *pointer;

	/* The veneer has used up most of what a disabled heap may cost. */
	if (HEAP_ATTACHED && !heap_is_enabled())
		return NEXT(malloc)(size);
	if (allocate_fast(size, &pointer))
		return pointer;
	if (likely(size - 1 < heap.mode.traced_limit))
		return malloc_traced(size);
	return heap_is_enabled() ? malloc_slow(size) : PASS_ON(malloc)(size);
}

EXPORT void free(void *pointer)
{
	if (likely(heap_owns(pointer)))
		release(pointer);
	else
		PASS_ON(free)(pointer);
}

EXPORT void free_sized(void *pointer, size_t size)
{
	if (heap_owns(pointer))
		release_call(pointer);
	else
		NEXT(free_sized)(pointer, size);
}

EXPORT void free_aligned_sized(void *pointer, size_t alignment, size_t size)
{
	if (heap_owns(pointer))
		release_call(pointer);
	else
		NEXT(free_aligned_sized)(pointer, alignment, size);
}

EXPORT void *calloc(size_t count, size_t size)
{
	void *pointer = NULL;
	size_t total;

	if (heap_is_enabled() && !__builtin_mul_overflow(count, size, &total))
		pointer = allocate(total, MTECTL_GRANULE, THIS_FRAME);
	return pointer ?: NEXT(calloc)(count, size);
}

static void *next_aligned(size_t size, size_t alignment)
{
	void *pointer = NULL;

	if (alignment <= MTECTL_GRANULE)
		return NEXT(malloc)(size);
	return NEXT(posix_memalign)(&pointer, alignment, size) ? NULL : pointer;
}

/* The heap owns @pointer. While it is disabled, blocks move back to the next allocator. */
void *reallocate(void *pointer, size_t size, size_t alignment, uintptr_t frame)
{
	struct block block;
	void *moved;

	/* The error was survived. Nothing is known of the contents, and the program needs a block. */
	if (!block_find(pointer, &block))
		return allocate(size, alignment, frame) ?: next_aligned(size, alignment);

	if (heap_is_enabled()) {
		if (!(block.address & (alignment - 1)) && block_resize(&block, size, frame))
			return pointer;
		moved = block_move(pointer, &block, size, alignment, frame);
		if (moved)
			return moved;
	}
	moved = next_aligned(size, alignment);
	if (moved) {
		copy_bytes(moved, pointer, min_size(size, block.size));
		block_free(pointer, frame);
	}
	return moved;
}

/* Moves a block from before the attach into our heap, unless the copy would be long. */
void *adopt(void *foreign, size_t size, uintptr_t frame)
{
	void *moved = size - 1 < HEAP_SMALL_MAX ? allocate(size, MTECTL_GRANULE, frame) : NULL;

	if (moved) {
		copy_bytes(moved, foreign, min_size(size, NEXT(malloc_usable_size)(foreign)));
		NEXT(free)(foreign);
	}
	return moved;
}

static NOINLINE void *realloc_slow(void *pointer, size_t size)
{
	void *result = NULL;

	if (heap_owns(pointer)) {
		if (size)
			result = reallocate(pointer, size, MTECTL_GRANULE, THIS_FRAME);
		else
			block_free(pointer, THIS_FRAME);
		KEEP_FRAME();
		return result;
	}
	result = pointer ? adopt(pointer, size, THIS_FRAME) :
			   allocate(size, MTECTL_GRANULE, THIS_FRAME);
	return result ?: NEXT(realloc)(pointer, size);
}

/* Between exact classes there is no room to grow in place, and a copy is short. */
MTECTL_INLINE void *move_exact(struct slot slot, size_t slot_size, size_t last, size_t size,
			       bool traced, uintptr_t frame)
{
	void *pointer = (void *)slot.pointer, *moved;

	if (!slot_allocate(size - 1, traced, frame, &moved))
		return NULL;
	copy_bytes(moved, pointer, min_size(size, last + 1));
	if (!slot_free(slot, *slot.state, slot_size, last, traced, frame))
		block_free(pointer, frame);
	return moved;
}

static NOINLINE void *realloc_exact(void *pointer, size_t size, uint16_t *state, size_t slot_size,
				    size_t last)
{
	struct slot slot = { (uintptr_t)pointer, state };
	void *moved = NULL;

	if (!(*state & SLOT_TRACED) && heap.mode.fast_limit)
		moved = move_exact(slot, slot_size, last, size, false, THIS_FRAME);
	else if (*state & SLOT_TRACED && heap.mode.traced_limit)
		moved = move_exact(slot, slot_size, last, size, true, THIS_FRAME);
	return moved ?: realloc_slow(pointer, size);
}

EXPORT void *realloc(void *pointer, size_t size)
{
	uintptr_t block = (uintptr_t)pointer;
	size_t slot_size, last;
	uint16_t *state;

	if (!heap_owns(pointer))
		return heap_is_enabled() ? realloc_slow(pointer, size) :
					   PASS_ON(realloc)(pointer, size);
	if (size - 1 >= HEAP_EXACT_MAX || !slot_locate(block, &state, &slot_size))
		return realloc_slow(pointer, size);
	last = (*state ^ slot_key(block)) & ~(size_t)SLOT_TRACED;
	if (last >= HEAP_EXACT_MAX || !canary_is_intact(block, last))
		return realloc_slow(pointer, size);
	if ((last ^ (size - 1)) >= MTECTL_GRANULE)
		return realloc_exact(pointer, size, state, slot_size, last);

	/* Only the canary moves, and the block keeps its stack. */
	canary_remove(block, last);
	canary_add(block, size - 1);
	*state ^= last ^ (size - 1);
	return pointer;
}

/* Exactly what was asked for: the bytes beyond are guarded. */
EXPORT size_t malloc_usable_size(void *pointer)
{
	return heap_owns(pointer) ? usable_size(pointer) : PASS_ON(malloc_usable_size)(pointer);
}

/* Odd alignments are for the next allocator, to round up or refuse in its own way. */
static void *allocate_aligned(size_t size, size_t alignment, uintptr_t frame)
{
	return is_power_of_two(alignment) ? allocate(size, alignment, frame) : NULL;
}

EXPORT void *memalign(size_t alignment, size_t size)
{
	return allocate_aligned(size, alignment, THIS_FRAME) ?: NEXT(memalign)(alignment, size);
}

EXPORT void *aligned_alloc(size_t alignment, size_t size)
{
	return allocate_aligned(size, alignment, THIS_FRAME) ?:
							       NEXT(aligned_alloc)(alignment, size);
}

EXPORT int posix_memalign(void **result, size_t alignment, size_t size)
{
	void *pointer = NULL;

	if (alignment >= sizeof(void *))
		pointer = allocate_aligned(size, alignment, THIS_FRAME);
	if (!pointer)
		return NEXT(posix_memalign)(result, alignment, size);
	*result = pointer;
	return 0;
}

static void *allocate_pages(size_t size, bool whole, uintptr_t frame)
{
	/* The page size is known once the heap has started. */
	if (!heap_is_enabled() || size > PTRDIFF_MAX || !heap_start())
		return NULL;
	return allocate(whole ? align_up(size + !size, heap.page_size) : size, heap.page_size,
			frame);
}

EXPORT void *valloc(size_t size)
{
	return allocate_pages(size, false, THIS_FRAME) ?: NEXT(valloc)(size);
}

EXPORT void *pvalloc(size_t size)
{
	return allocate_pages(size, true, THIS_FRAME) ?: NEXT(pvalloc)(size);
}

#ifndef HEAP_BUNDLED
EXPORT int malloc_trim(size_t pad)
{
	block_trim(false);
	return NEXT(malloc_trim)(pad) || heap.high;
}

EXPORT struct mallinfo2 mallinfo2(void)
{
	struct mallinfo2 info = NEXT(mallinfo2)();
	size_t bytes = block_bytes_in_use();

	info.arena += bytes;
	info.uordblks += bytes;
	return info;
}
#endif
