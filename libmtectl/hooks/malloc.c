// SPDX-License-Identifier: MIT
/* The malloc interface of C, POSIX and glibc. */
#include <malloc.h>
#include <stdlib.h>

#include "heap/start.h"
#include "hooks/entry.h"

void free_sized(void *pointer, size_t size);
void free_aligned_sized(void *pointer, size_t alignment, size_t size);

static NOINLINE void *malloc_slow(size_t size, const uintptr_t *next)
{
	return block_allocate(size, MTECTL_GRANULE, THIS_FRAME) ?: NEXT(malloc)(size);
}

static NOINLINE void *malloc_traced(size_t size, const uintptr_t *next)
{
	void *block;

	return slot_allocate(size - 1, true, THIS_FRAME, &block) ? block : malloc_slow(size, next);
}

MTECTL_INLINE void *hook_malloc(size_t size, const uintptr_t *next)
{
	void *pointer;

	/* Tested first here, because a disabled heap should cost little more than the veneer. */
	if (HEAP_ATTACHED && !heap_is_enabled())
		return NEXT(malloc)(size);
	if (allocate_fast(size, &pointer))
		return pointer;
	if (likely(size - 1 < heap.mode.traced_limit))
		return malloc_traced(size, next);
	return heap_is_enabled() ? malloc_slow(size, next) : NEXT(malloc)(size);
}
HOOK(malloc, 1);
EXPORT(void *, malloc, (size_t size), size);

MTECTL_INLINE void hook_free(void *pointer, const uintptr_t *next)
{
	if (likely(heap_owns(pointer)))
		release(pointer);
	else
		NEXT(free)(pointer);
}
HOOK(free, 1);
EXPORT(void, free, (void *pointer), pointer);

MTECTL_INLINE void hook_free_sized(void *pointer, size_t size, const uintptr_t *next)
{
	if (heap_owns(pointer))
		release_call(pointer);
	else
		NEXT(free_sized)(pointer, size);
}
HOOK(free_sized, 2);
EXPORT(void, free_sized, (void *pointer, size_t size), pointer, size);

MTECTL_INLINE void hook_free_aligned_sized(void *pointer, size_t alignment, size_t size,
					   const uintptr_t *next)
{
	if (heap_owns(pointer))
		release_call(pointer);
	else
		NEXT(free_aligned_sized)(pointer, alignment, size);
}
HOOK(free_aligned_sized, 3);
EXPORT(void, free_aligned_sized, (void *pointer, size_t alignment, size_t size), pointer, alignment,
       size);

MTECTL_INLINE void *hook_calloc(size_t count, size_t size, const uintptr_t *next)
{
	void *pointer = NULL;
	size_t total;

	if (heap_is_enabled() && !__builtin_mul_overflow(count, size, &total))
		pointer = allocate(total, MTECTL_GRANULE, THIS_FRAME);
	return pointer ?: NEXT(calloc)(count, size);
}
HOOK(calloc, 2);
EXPORT(void *, calloc, (size_t count, size_t size), count, size);

/* Allocates from the next allocator. */
static void *next_aligned(size_t size, size_t alignment, const uintptr_t *next)
{
	void *pointer = NULL;

	if (alignment <= MTECTL_GRANULE)
		return NEXT(malloc)(size);
	return NEXT(posix_memalign)(&pointer, alignment, size) ? NULL : pointer;
}

/* The heap owns @pointer. While it is disabled, blocks move back to the next allocator. */
void *reallocate(void *pointer, size_t size, size_t alignment, uintptr_t frame,
		 const uintptr_t *next)
{
	struct block block;
	void *moved;

	/* Audit mode has let a bad pointer through. There is nothing to copy, but a block is due. */
	if (!block_find(pointer, &block))
		return allocate(size, alignment, frame) ?: next_aligned(size, alignment, next);

	pointer = block.pointer;
	if (heap_is_enabled()) {
		if (!(block.address & (alignment - 1)) && block_resize(&block, size, frame))
			return pointer;
		moved = block_move(pointer, &block, size, alignment, frame);
		if (moved)
			return moved;
	}
	moved = next_aligned(size, alignment, next);
	if (moved) {
		copy_bytes(moved, pointer, min_size(size, block.size));
		block_free(pointer, frame);
	}
	return moved;
}

/* Moves a block from before the attach into our heap, unless the copy would be long. */
void *adopt(void *foreign, size_t size, uintptr_t frame, const uintptr_t *next)
{
	void *moved = size - 1 < HEAP_SMALL_MAX ? allocate(size, MTECTL_GRANULE, frame) : NULL;

	if (moved) {
		copy_bytes(moved, foreign, min_size(size, NEXT(malloc_usable_size)(foreign)));
		NEXT(free)(foreign);
	}
	return moved;
}

static NOINLINE void *realloc_slow(void *pointer, size_t size, const uintptr_t *next)
{
	void *result = NULL;

	if (heap_owns(pointer)) {
		if (size)
			result = reallocate(pointer, size, MTECTL_GRANULE, THIS_FRAME, next);
		else
			block_free(pointer, THIS_FRAME);
		KEEP_FRAME();
		return result;
	}
	result = pointer ? adopt(pointer, size, THIS_FRAME, next) :
			   allocate(size, MTECTL_GRANULE, THIS_FRAME);
	return result ?: NEXT(realloc)(pointer, size);
}

/* A slot of an exact class has no room to grow, so a block that changes class always moves. */
MTECTL_INLINE void *move_exact(struct slot slot, size_t slot_size, size_t size_minus_1, size_t size,
			       bool traced, uintptr_t frame)
{
	void *pointer = (void *)slot.pointer, *moved;

	if (!slot_allocate(size - 1, traced, frame, &moved))
		return NULL;
	copy_bytes(moved, pointer, min_size(size, size_minus_1 + 1));
	if (!slot_free(slot, *slot.state, slot_size, size_minus_1, traced, frame))
		block_free(pointer, frame);
	return moved;
}

static NOINLINE void *realloc_exact(void *pointer, size_t size, uint16_t *state, size_t slot_size,
				    size_t size_minus_1, const uintptr_t *next)
{
	struct slot slot = { (uintptr_t)pointer, state };
	void *moved = NULL;

	if (!(*state & SLOT_TRACED) && heap.mode.fast_limit)
		moved = move_exact(slot, slot_size, size_minus_1, size, false, THIS_FRAME);
	else if (*state & SLOT_TRACED && heap.mode.traced_limit)
		moved = move_exact(slot, slot_size, size_minus_1, size, true, THIS_FRAME);
	return moved ?: realloc_slow(pointer, size, next);
}

inline __attribute__((__always_inline__)) void *hook_realloc(void *pointer, size_t size,
							     const uintptr_t *next)
{
	uintptr_t block = (uintptr_t)pointer;
	size_t slot_size, size_minus_1;
	uint16_t *state;

	if (!heap_owns(pointer))
		return heap_is_enabled() ? realloc_slow(pointer, size, next) :
					   NEXT(realloc)(pointer, size);
	if (size - 1 >= HEAP_EXACT_MAX || !slot_locate(block, &state, &slot_size))
		return realloc_slow(pointer, size, next);
	size_minus_1 = (*state ^ slot_key(block)) & ~(size_t)SLOT_TRACED;
	if (size_minus_1 >= HEAP_EXACT_MAX || !canary_is_intact(block, size_minus_1))
		return realloc_slow(pointer, size, next);
	if ((size_minus_1 ^ (size - 1)) >= MTECTL_GRANULE)
		return realloc_exact(pointer, size, state, slot_size, size_minus_1, next);

	/* Only the canary moves, and the block keeps its stack. */
	canary_remove(block, size_minus_1);
	canary_add(block, size - 1);
	*state ^= size_minus_1 ^ (size - 1);
	return pointer;
}
HOOK(realloc, 2);
EXPORT(void *, realloc, (void *pointer, size_t size), pointer, size);

/* Exactly what was asked for: the bytes beyond are guarded. */
MTECTL_INLINE size_t hook_malloc_usable_size(void *pointer, const uintptr_t *next)
{
	return heap_owns(pointer) ? usable_size(pointer) : NEXT(malloc_usable_size)(pointer);
}
HOOK(malloc_usable_size, 1);
EXPORT(size_t, malloc_usable_size, (void *pointer), pointer);

/* Odd alignments are for the next allocator, to round up or refuse in its own way. */
static void *allocate_aligned(size_t size, size_t alignment, uintptr_t frame)
{
	return is_power_of_two(alignment) ? allocate(size, alignment, frame) : NULL;
}

MTECTL_INLINE void *hook_memalign(size_t alignment, size_t size, const uintptr_t *next)
{
	return allocate_aligned(size, alignment, THIS_FRAME) ?: NEXT(memalign)(alignment, size);
}
HOOK(memalign, 2);
EXPORT(void *, memalign, (size_t alignment, size_t size), alignment, size);

MTECTL_INLINE void *hook_aligned_alloc(size_t alignment, size_t size, const uintptr_t *next)
{
	return allocate_aligned(size, alignment, THIS_FRAME) ?:
							       NEXT(aligned_alloc)(alignment, size);
}
HOOK(aligned_alloc, 2);
EXPORT(void *, aligned_alloc, (size_t alignment, size_t size), alignment, size);

MTECTL_INLINE int hook_posix_memalign(void **result, size_t alignment, size_t size,
				      const uintptr_t *next)
{
	void *pointer = NULL;

	if (alignment >= sizeof(void *))
		pointer = allocate_aligned(size, alignment, THIS_FRAME);
	if (!pointer)
		return NEXT(posix_memalign)(result, alignment, size);
	*result = pointer;
	return 0;
}
HOOK(posix_memalign, 3);
EXPORT(int, posix_memalign, (void **result, size_t alignment, size_t size), result, alignment,
       size);

static void *allocate_pages(size_t size, bool round_up, uintptr_t frame)
{
	/* The page size is known once the heap has started. */
	if (!heap_is_enabled() || size > PTRDIFF_MAX || !heap_start())
		return NULL;
	return allocate(round_up ? align_up(size + !size, heap.page_size) : size, heap.page_size,
			frame);
}

MTECTL_INLINE void *hook_valloc(size_t size, const uintptr_t *next)
{
	return allocate_pages(size, false, THIS_FRAME) ?: NEXT(valloc)(size);
}
HOOK(valloc, 1);
EXPORT(void *, valloc, (size_t size), size);

MTECTL_INLINE void *hook_pvalloc(size_t size, const uintptr_t *next)
{
	return allocate_pages(size, true, THIS_FRAME) ?: NEXT(pvalloc)(size);
}
HOOK(pvalloc, 1);
EXPORT(void *, pvalloc, (size_t size), size);

static int hook_malloc_trim(size_t pad, const uintptr_t *next)
{
	block_trim(false);
	return NEXT(malloc_trim)(pad) || heap.high;
}
HOOK(malloc_trim, 1);

/* The fields of both structures are alike, but for their width. */
#define ADD_OUR_BLOCKS(info)                                           \
	do {                                                           \
		struct heap_totals totals = block_totals();            \
                                                                       \
		(info).arena += totals.resident;                       \
		(info).uordblks += totals.allocated;                   \
		(info).fordblks += totals.resident - totals.allocated; \
	} while (0)

static struct mallinfo2 hook_mallinfo2(const uintptr_t *next)
{
	struct mallinfo2 info = NEXT(mallinfo2)();

	ADD_OUR_BLOCKS(info);
	return info;
}
HOOK(mallinfo2, 0);

/* glibc's mallinfo() may call its mallinfo2(), which is patched, and we would be counted twice. */
static struct mallinfo hook_mallinfo(const uintptr_t *next)
{
	struct mallinfo2 wide;
	struct mallinfo info;

	if (!next[NEXT_mallinfo2]) {
		info = ((struct mallinfo(*)(void))next[NEXT_mallinfo])();
		ADD_OUR_BLOCKS(info);
		return info;
	}
	wide = hook_mallinfo2(next);
	return (struct mallinfo){ wide.arena,	 wide.ordblks, wide.smblks,  wide.hblks,
				  wide.hblkhd,	 wide.usmblks, wide.fsmblks, wide.uordblks,
				  wide.fordblks, wide.keepcost };
}
HOOK(mallinfo, 0);
