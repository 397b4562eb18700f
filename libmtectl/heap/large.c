// SPDX-License-Identifier: MIT
/*
 * Large blocks have tag 0, like their pointers, so only their guards are ever
 * tagged while they live. A freed one traps for a while, in quarantine.
 */
#include "heap/extent.h"
#include "heap/large.h"
#include "heap/large_block.h"
#include "heap/quarantine.h"
#include "heap/trap.h"

#define MAX_SIZE (1UL << 46)
#define ASK_KERNEL_SIZE (1UL << 30)

static size_t live_bytes;

/* An extent's first and last page are never used. */
static size_t size_for(size_t offset, size_t size)
{
	return align_up(offset + granule_up(size) + GUARD_SIZE + heap.page_size, HEAP_UNIT);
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
	return reused && !trap_clear(reused, true) ? NULL : extent;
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

/* All that is cut off becomes guard. Once that is much, the block had better move. */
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

static bool grow(struct heap_extent *extent, size_t size)
{
	size_t needed = size_for(extent->block - extent->start, size);
	size_t more = size - extent->block_size;
	uintptr_t old_end = block_end(extent), old_used_end = used_end(extent);
	bool fits = needed <= extent->size;

	if (size > MAX_SIZE || (more >= ASK_KERNEL_SIZE && !os_can_commit(more)))
		return false;
	if (!fits) {
		trap_set_fences(extent, false);
		lock(LOCK_LARGE);
		fits = extent_grow(extent, needed);
		unlock(LOCK_LARGE);
	}
	if (!fits)
		return false;

	/* Past the block's end, only the canary and the guard differ from zero and tag 0. */
	canary_remove(extent->block, extent->block_size - 1);
	zero_and_tag(old_end, extent->guard_size);
	extent->block_size = size;
	guard_end(extent);
	clear_pages(used_end(extent), old_used_end);
	return true;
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
	trap_set(extent, options);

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
	lock(LOCK_LARGE);
	quarantine_empty();
	if (unmap)
		extent_unmap_free();
	unlock(LOCK_LARGE);
}

/* For audit mode, in which blocks that were freed earlier must not kill either. */
void large_unseal(void)
{
	if (quarantine_has_sealed())
		large_trim(false);
}

size_t large_bytes_in_use(void)
{
	return __atomic_load_n(&live_bytes, __ATOMIC_RELAXED);
}
