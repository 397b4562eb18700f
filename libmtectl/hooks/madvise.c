// SPDX-License-Identifier: MIT
/*
 * Discarding a page resets its tags, which a live block and its guard must not lose. Other advice
 * and locks stay with a page, and must end with the block.
 */
#include <sys/mman.h>

#include "heap/advice.h"
#include "heap/fork.h"
#include "heap/remap.h"
#include "hooks/entry.h"

#define INVALID_ADVICE (-1)
#define LONE_CHILD_ALLOWANCE (8UL << 20)

static size_t zeroed_in_lone_child;
static bool has_lost_tags;

static bool discards(int advice)
{
	return advice == MADV_DONTNEED || advice == MADV_DONTNEED_LOCKED || advice == MADV_FREE;
}

/*
 * A child that writes a snapshot, as Redis's does, discards all that it has
 * saved to keep copy-on-write down. Zeroing instead would double the memory in
 * use, so such a child gives up its checks.
 */
static bool may_lose_tags(size_t size)
{
	if (has_lost_tags || !fork_is_lone_child())
		return has_lost_tags;
	zeroed_in_lone_child += size;
	has_lost_tags = zeroed_in_lone_child > LONE_CHILD_ALLOWANCE && os_stop_checks();
	if (has_lost_tags)
		heap_stop(
			HEAP_STOP_FINAL,
			"it is a forked child that has discarded tagged memory; protect its parent");
	return has_lost_tags;
}

static void zero_bytes(uintptr_t pointer, size_t size)
{
	size_t whole = size & -(size_t)MTECTL_GRANULE;

	zero_and_tag(pointer, whole);
	fill_bytes(pointer + whole, size - whole, 0);
}

static int advise_block(void *start, size_t size, int advice, const uintptr_t *next);

static int advise_each_page(char *start, size_t size, int advice, const uintptr_t *next)
{
	for (size_t done = 0; done < size; done += heap.page_size)
		if (advise_block(start + done, heap.page_size, advice, next))
			return -1;
	return 0;
}

static NOINLINE int advise_block(void *start, size_t size, int advice, const uintptr_t *next)
{
	uintptr_t address = mtectl_address_of((uintptr_t)start);
	unsigned int tag = 0;
	struct block block;
	size_t by_kernel;
	int err;

	if (address % heap.page_size || size > PTRDIFF_MAX || !block_containing(address, &block))
		return NEXT(madvise)(start, size, advice);
	if (block.span && block_is_remapped(&block) && size > heap.page_size)
		return advise_each_page(start, min_size(size, block.address + block.size - address),
					advice, next);
	/* A page that the program has replaced has no tags to lose. */
	if (block.span && block_page_is_replaced(&block, address))
		return NEXT(madvise)(start, size, advice);
	/* The child would get pages without tags. Callers cope with EINVAL from older kernels. */
	if (advice == MADV_WIPEONFORK)
		return NEXT(madvise)(start, size, block.span ? INVALID_ADVICE : advice);

	/* The kernel rounds up to a page, which may hold the guard and other blocks. */
	size = min_size(align_up(size, heap.page_size), block.address + block.size - address);
	by_kernel = size & -heap.page_size;
	if (block.span) {
		tag = slot_tag(block.span->states[block.index]);
		if (!may_lose_tags(size))
			by_kernel = 0;
	}

	err = by_kernel ? NEXT(madvise)(start, by_kernel, advice) : 0;
	/* MADV_FREE allows the contents to stay. */
	if (!err && advice != MADV_FREE)
		zero_bytes(mtectl_with_tag(address + by_kernel, tag), size - by_kernel);
	return err;
}

static NOINLINE int advise_lastingly(void *start, size_t size, int advice, const uintptr_t *next)
{
	/* Even a call that fails may have changed part of the range. */
	advice_note(start, size, advice);
	if (advice == MADV_WIPEONFORK)
		return advise_block(start, size, advice, next);
	return NEXT(madvise)(start, size, advice);
}

static int hook_madvise(void *start, size_t size, int advice, const uintptr_t *next)
{
	if (heap_owns(start) && discards(advice))
		return advise_block(start, size, advice, next);
	if (heap_owns(start) && advice_is_lasting(advice))
		return advise_lastingly(start, size, advice, next);
	return NEXT(madvise)(start, size, advice);
}
HOOK(madvise, 3);

static int note_lock(const void *start, size_t size, int err)
{
	if (!err && heap_owns(start))
		advice_note_lock(start, size);
	return err;
}

static int hook_mlock(const void *start, size_t size, const uintptr_t *next)
{
	return note_lock(start, size, NEXT(mlock)(start, size));
}
HOOK(mlock, 2);

static int hook_mlock2(const void *start, size_t size, unsigned int flags, const uintptr_t *next)
{
	return note_lock(start, size, NEXT(mlock2)(start, size, flags));
}
HOOK(mlock2, 3);
