// SPDX-License-Identifier: MIT
/*
 * Large blocks have tag 0, like their pointers, so only their guards are ever
 * tagged while they live. A freed one traps for a while, in quarantine.
 */
#include "heap/extent.h"
#include "heap/large.h"
#include "heap/quarantine.h"
#include "heap/region.h"

#define MAX_SIZE (1UL << 46)
/* From this size on the overcommit heuristic is asked, as it would be for another allocator. */
#define ASK_KERNEL_SIZE (1UL << 30)

static size_t live_bytes;

/* An extent's first and last page are never used. */
static size_t size_for(size_t offset, size_t size)
{
	return align_up(offset + granule_up(size) + GUARD_SIZE + heap.page_size, HEAP_UNIT);
}

bool large_is_economical(size_t size)
{
	return !region_is_limited() ||
	       (size_for(heap.page_size + HEAD_SIZE, size) <= 2 * size && !region_is_all_locked());
}

static struct heap_extent *obtain(size_t size, size_t used)
{
	struct heap_extent *extent, *reused;

	if (size >= ASK_KERNEL_SIZE && !os_can_commit(used))
		return NULL;

	lock(LOCK_LARGE);
	reused = quarantine_take(size);
	extent = reused ?: extent_take(size);
	if (extent) {
		quarantine_age();
		__atomic_fetch_add(&live_bytes, used, __ATOMIC_RELAXED);
	}
	unlock(LOCK_LARGE);
	if (!reused || trap_clear(reused, true))
		return extent;
	__atomic_fetch_sub(&live_bytes, used, __ATOMIC_RELAXED);
	return NULL;
}

static void guard_end(struct heap_extent *extent)
{
	extent->guard_size = GUARD_SIZE;
	tag_only(mtectl_with_tag(block_end(extent), GUARD_TAG), GUARD_SIZE);
}

struct heap_extent *large_allocate(size_t size, size_t alignment, size_t room, uint32_t stack)
{
	size_t head = align_up(heap.page_size + HEAD_SIZE, alignment);
	struct heap_extent *extent;
	uintptr_t old_end;

	if (room > MAX_SIZE || alignment > MAX_SIZE)
		return NULL;
	/* Extents are aligned only to a unit. */
	extent = obtain(size_for(alignment > HEAP_UNIT ? head + HEAP_UNIT : head, room), size);
	if (!extent)
		return NULL;

	old_end = extent->block && extent->contents != CONTENTS_NONE ? used_end(extent) : 0;
	extent->block = align_up(extent->start + heap.page_size + HEAD_SIZE, alignment);
	extent->block_size = size;
	extent->stack = stack;
	extent->jemalloc_arena = 0;
	tag_only(mtectl_with_tag(extent->block - HEAD_GUARD_SIZE, GUARD_TAG), HEAD_GUARD_SIZE);
	guard_end(extent);
	/* Everything past used_end() is absent, or it would never be given back. */
	clear_pages(used_end(extent), old_end);
	canary_write(extent->block, size - 1);
	unit_at(extent->block)->extent = extent;
	extent->state = EXTENT_LIVE;
	return extent;
}

/* What is cut off becomes guard, and stays resident. Beyond a limit the block must move instead. */
static bool shrink(struct heap_extent *extent, size_t size)
{
	size_t cut = granule_up(extent->block_size) - granule_up(size);

	if (extent->guard_size + cut > HEAP_UNIT + size / 16)
		return false;
	tag_only(mtectl_with_tag(block_end(extent) - cut, GUARD_TAG), cut);
	extent->guard_size += cut;
	extent->block_size = size;
	return true;
}

/* The extent has room for @size. */
static void lengthen(struct heap_extent *extent, size_t size)
{
	uintptr_t old_end = block_end(extent), old_used_end = used_end(extent);

	/* Past the block's end, only the canary and the guard differ from zero and tag 0. */
	canary_remove(extent->block, extent->block_size - 1);
	zero_and_tag(old_end, extent->guard_size);
	extent->block_size = size;
	guard_end(extent);
	clear_pages(used_end(extent), old_used_end);
}

static bool may_grow(const struct heap_extent *extent, size_t size)
{
	size_t more = size - extent->block_size;

	return size <= MAX_SIZE && (more < ASK_KERNEL_SIZE || os_can_commit(more));
}

static bool grow(struct heap_extent *extent, size_t size)
{
	size_t needed = size_for(extent->block - extent->start, size);
	bool fits = needed <= extent->size;

	if (!may_grow(extent, size))
		return false;
	/* A moved extent must stay one mapping, or it could not be moved again. */
	if (!fits && !extent->moved) {
		trap_set_fences(extent, false);
		lock(LOCK_LARGE);
		fits = extent_grow(extent, needed);
		unlock(LOCK_LARGE);
	}
	if (fits)
		lengthen(extent, size);
	return fits;
}

struct heap_extent *large_move_pages(struct heap_extent *old, size_t size, size_t room,
				     uint32_t stack)
{
	size_t offset = old->block - old->start, needed = size_for(offset, room);
	struct heap_extent *extent;

	if (!may_grow(old, size) || needed <= old->size)
		return NULL;
	trap_set_fences(old, false);
	lock(LOCK_LARGE);
	extent = extent_take_unmapped(needed);
	if (extent && !os_move(old->start, old->size, extent->start, needed)) {
		extent_give(extent);
		extent = NULL;
	}
	if (extent) {
		old->unmapped = true;
		quarantine_age();
	}
	unlock(LOCK_LARGE);
	if (!extent)
		return NULL;

	extent->unmapped = false;
	extent->moved = true;
	extent->block = extent->start + offset;
	extent->block_size = old->block_size;
	extent->guard_size = old->guard_size;
	extent->jemalloc_arena = old->jemalloc_arena;
	extent->stack = stack;
	lengthen(extent, size);
	canary_add(extent->block, size - 1);
	unit_at(extent->block)->extent = extent;
	extent->state = EXTENT_LIVE;
	__atomic_fetch_add(&live_bytes, size, __ATOMIC_RELAXED);
	return extent;
}

bool large_resize(struct heap_extent *extent, size_t size)
{
	size_t old_size = extent->block_size;

	if (!(size > old_size ? grow(extent, size) : shrink(extent, size)))
		return false;
	canary_add(extent->block, size - 1);
	__atomic_fetch_add(&live_bytes, size - old_size, __ATOMIC_RELAXED);
	return true;
}

/*
 * Copies to a new block, which is zero. Pages that were never written stay
 * absent, and with @discard the two blocks are never resident together.
 */
void large_move(uintptr_t to, struct heap_extent *from, size_t size, bool discard)
{
	const size_t piece = 4096, batch = 4UL << 20;
	uintptr_t discarded = align_up(from->block, heap.page_size);
	size_t done;

	for (done = 0; size - done >= piece; done += piece) {
		if (!is_zero(from->block + done, piece))
			copy_bytes((void *)(to + done), (void *)(from->block + done), piece);
		if (discard && from->block + done > discarded + batch) {
			os_discard(discarded, batch);
			discarded += batch;
		}
	}
	copy_bytes((void *)(to + done), (void *)(from->block + done), size - done);
}

bool large_free(struct heap_extent *extent, uint32_t options, uint32_t stack)
{
	uint8_t live = EXTENT_LIVE;

	if (!__atomic_compare_exchange_n(&extent->state, &live, EXTENT_BUSY, false,
					 __ATOMIC_ACQUIRE, __ATOMIC_RELAXED))
		return false;
	extent->stack = stack;
	/* Without system calls it can neither trap nor go back to the system. */
	if (unlikely(options & HEAP_SANDBOXED)) {
		__atomic_fetch_sub(&live_bytes, extent->block_size, __ATOMIC_RELAXED);
		extent->state = EXTENT_QUARANTINED;
		return true;
	}
	trap_set(extent, options, live_bytes);

	lock(LOCK_LARGE);
	__atomic_fetch_sub(&live_bytes, extent->block_size, __ATOMIC_RELAXED);
	quarantine_add(extent, options, live_bytes);
	unlock(LOCK_LARGE);

	if (!(options & HEAP_ENABLED))
		large_trim(false);
	return true;
}

void large_trim(bool unmap)
{
	/* Blocks that cannot be discarded would be zeroed, and so become resident. */
	if (heap_options() & HEAP_SANDBOXED)
		return;
	lock(LOCK_LARGE);
	quarantine_empty();
	if (unmap)
		extent_unmap_free();
	unlock(LOCK_LARGE);
}

/* For audit mode, in which blocks that were freed earlier must not kill either. */
void large_unseal(void)
{
	if (quarantine_has_page_traps())
		large_trim(false);
}

size_t large_bytes_in_use(void)
{
	return __atomic_load_n(&live_bytes, __ATOMIC_RELAXED);
}
