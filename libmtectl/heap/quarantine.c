// SPDX-License-Identifier: MIT
/*
 * A freed large block traps in one of three ways:
 *
 * - retagged, if its pages are resident and will soon be wanted again;
 * - sealed with mprotect(), which keeps its edge pages and its mapping for the next user;
 * - unmapped, once the mapped ones exceed their allowance. Only this takes a block off the commit
 *   limit, RLIMIT_AS and RLIMIT_MEMLOCK, and rids it of its owner's madvise() and mlock().
 */
#include "heap/extent.h"
#include "heap/list.h"
#include "heap/quarantine.h"
#include "heap/region.h"

/* A freed address stays unused for this many large allocations, within the next two limits. */
#define QUARANTINE_AGE 5
#define QUARANTINE_BLOCKS 64
#define QUARANTINE_SPACE (256UL << 20)
/* Quarantined blocks keep this much memory, and a share of what is in use. */
#define KEPT_FLOOR (7UL << 20)
#define KEPT_SHARE 32
/* This much more stays mapped in a program that comes back for blocks that were unmapped. */
#define MISSED_MAX (32UL << 20)
/* In a process with a memory limit, this is all that stays mapped. */
#define LIMITED_KEPT (4UL << 20)
/* After mlockall() it is less, because RLIMIT_MEMLOCK is often just 8 MiB. */
#define LOCKED_KEPT (1UL << 20)

#define AUDIT_TAGGED_SIZE (4UL << 20)
#define RESIDENT_BLOCK_MAX (32UL << 20)
#define SAMPLE_SIZE 128UL
#define FENCED_MAX 1024

static struct list quarantine;
static struct {
	size_t blocks, sealed_blocks;
	size_t space, mapped, resident;
} held;
static size_t missed_bytes, fenced_extents;
static uint32_t allocations;

static uintptr_t head_page(const struct heap_extent *extent)
{
	return (extent->block - HEAD_GUARD_SIZE) & -heap.page_size;
}

static uintptr_t tail_page(const struct heap_extent *extent)
{
	return (block_end(extent) - MTECTL_GRANULE) & -heap.page_size;
}

static bool seal(const struct heap_extent *extent, bool sealed)
{
	return os_seal(extent->start + heap.page_size, extent->size - 2 * heap.page_size, sealed);
}

/*
 * Most of the cost of sealing is the kernel splitting its mapping and merging it again. A fence is
 * a flag on the extent's unused outer pages, which keeps a much reused extent apart for good.
 */
void trap_set_fences(struct heap_extent *extent, bool wanted)
{
	if (extent->fenced == wanted || (wanted && fenced_extents >= FENCED_MAX))
		return;
	extent->fenced = wanted;
	__atomic_fetch_add(&fenced_extents, wanted ? 1 : -1, __ATOMIC_RELAXED);
	if (extent->unmapped)
		return;
	os_set_apart(extent->start, heap.page_size, wanted);
	os_set_apart(extent->start + extent->size - heap.page_size, heap.page_size, wanted);
}

static bool unmap(struct heap_extent *extent)
{
	if (!extent->unmapped && !os_unmap(extent->start, extent->size))
		return false;
	extent->unmapped = true;
	extent->sealed = false;
	extent->advised = false;
	extent->moved = false;
	extent->contents = CONTENTS_NONE;
	trap_set_fences(extent, false);
	return true;
}

static bool map(struct heap_extent *extent)
{
	extent->unmapped = !region_map(extent->start, extent->size);
	return !extent->unmapped;
}

static size_t mapped_allowance(size_t live_bytes)
{
	if (region_is_limited())
		return region_locks_new_mappings() ? LOCKED_KEPT : LIMITED_KEPT;
	return KEPT_FLOOR + live_bytes / KEPT_SHARE + missed_bytes;
}

/* A guess, which only speed depends on. mincore() would know, but sandboxes forbid it. */
static bool looks_dense(const struct heap_extent *extent)
{
	/* The program may have protected its pages, but not one that it shares with the guard. */
	if (extent->block % heap.page_size &&
	    !has_data(head_page(extent) + heap.page_size - SAMPLE_SIZE, SAMPLE_SIZE))
		return false;
	return seal(extent, false) &&
	       has_data((extent->block + extent->block_size / 2) & -SAMPLE_SIZE, SAMPLE_SIZE);
}

/* Returns false if the extent is to trap in another way. */
static bool trap_by_unmapping(struct heap_extent *extent, size_t live_bytes)
{
	if (unlikely(extent->advised | extent->moved | extent->unmapped))
		return unmap(extent) && (region_may_unmap() || !map(extent));
	return extent->size > LIMITED_KEPT && extent->size > mapped_allowance(live_bytes) &&
	       region_may_unmap() && unmap(extent);
}

void trap_set(struct heap_extent *extent, uint32_t options, size_t live_bytes)
{
	uintptr_t inner = head_page(extent) + heap.page_size, tail = tail_page(extent);
	uintptr_t trap = mtectl_with_tag(extent->block, GUARD_TAG);
	size_t size = granule_up(extent->block_size);
	bool may_keep_pages = size <= RESIDENT_BLOCK_MAX && inner < tail, discarded;

	if (trap_by_unmapping(extent, live_bytes))
		return;
	if (options & HEAP_AUDIT) {
		/* Only a tag fault can be survived. */
		seal(extent, false);
		tag_only(trap, min_size(size, AUDIT_TAGGED_SIZE));
		extent->contents = CONTENTS_UNKNOWN;
		return;
	}

	if (may_keep_pages && looks_dense(extent)) {
		tag_only(trap, size);
		extent->contents = CONTENTS_DENSE;
		return;
	}
	if (!may_keep_pages) {
		discarded = os_discard(extent->start, extent->size);
		extent->contents = CONTENTS_NONE;
	} else {
		discarded = os_discard(inner, tail - inner);
		extent->contents = CONTENTS_EDGES;
	}
	/* The pages are locked, then. */
	if (!discarded) {
		extent->contents = CONTENTS_UNKNOWN;
		if (unmap(extent))
			return;
	}

	/* Either way this undoes the program's own mprotect() calls. */
	extent->sealed = options & HEAP_CHECKS && seal(extent, true);
	if (!extent->sealed)
		seal(extent, false);
}

/* Gives a block's memory back. That resets the tags that were its trap, so it is sealed first. */
static void discard(struct heap_extent *extent, uint32_t options)
{
	if (!extent->sealed && (options & (HEAP_CHECKS | HEAP_AUDIT)) == HEAP_CHECKS)
		extent->sealed = seal(extent, true);
	if (os_discard(extent->start, extent->size))
		extent->contents = CONTENTS_NONE;
	else
		unmap(extent);
}

bool trap_clear(struct heap_extent *extent, bool for_reuse)
{
	uintptr_t head = head_page(extent), tail = tail_page(extent), end = used_end(extent);

	if (extent->sealed || !for_reuse)
		trap_set_fences(extent, for_reuse);
	if (extent->sealed && !seal(extent, false))
		return false;
	extent->sealed = false;

	if (for_reuse && extent->contents == CONTENTS_EDGES) {
		zero_and_tag(head, heap.page_size);
		zero_and_tag(tail, block_end(extent) + extent->guard_size - tail);
	} else if (for_reuse && extent->contents == CONTENTS_DENSE) {
		zero_and_tag(head, end - head);
	} else if (extent->contents != CONTENTS_NONE) {
		clear_pages(head, end);
	}
	return true;
}

static size_t resident_size(const struct heap_extent *extent)
{
	return extent->contents >= CONTENTS_DENSE ? extent->block_size : 0;
}

/* @sign is 1 or -1. */
static inline void count_held(const struct heap_extent *extent, size_t sign)
{
	held.blocks += sign;
	held.sealed_blocks += sign * extent->sealed;
	held.space += sign * extent->size;
	held.mapped += extent->unmapped ? 0 : sign * extent->size;
	held.resident += sign * resident_size(extent);
}

static struct heap_extent *extent_of(struct heap_link *link)
{
	return link ? list_item(link, struct heap_extent, link) : NULL;
}

static uint32_t age_of(const struct heap_extent *extent)
{
	return allocations - extent->freed_at;
}

static void leave_quarantine(struct heap_extent *extent)
{
	list_remove(&quarantine, &extent->link);
	count_held(extent, -1);
	extent->state = EXTENT_BUSY;
	/* The first and last units stay marked, for the neighbours to merge with. */
	if (unit_at(extent->block) != unit_at(extent->start) &&
	    unit_at(extent->block) != unit_at(extent->start + extent->size - 1))
		unit_at(extent->block)->extent = NULL;
}

static void evict_oldest(void)
{
	struct heap_extent *extent = extent_of(quarantine.first);

	leave_quarantine(extent);
	if (trap_clear(extent, false))
		extent_give(extent);
}

static void unmap_held(struct heap_extent *extent)
{
	count_held(extent, -1);
	unmap(extent);
	count_held(extent, 1);
}

/*
 * Blocks that nobody has come back for go first. Then it is the newest ones, because blocks are
 * reused oldest first, and a program that cycles through too many would otherwise always miss.
 */
static void limit_mapped(size_t allowance)
{
	struct heap_extent *extent;

	for (extent = extent_of(quarantine.first);
	     extent && held.mapped > allowance && age_of(extent) > 2 * QUARANTINE_AGE;
	     extent = extent_of(extent->link.next))
		unmap_held(extent);
	for (extent = extent_of(quarantine.last); extent && held.mapped > allowance;
	     extent = extent_of(extent->link.prev))
		unmap_held(extent);
}

/* The newest block keeps its contents and tags in any case, and in audit mode a few more do. */
static void limit_resident(uint32_t options, size_t live_bytes)
{
	size_t allowance = KEPT_FLOOR + live_bytes / KEPT_SHARE;
	struct heap_extent *extent;

	if (options & HEAP_AUDIT)
		allowance += QUARANTINE_AGE * AUDIT_TAGGED_SIZE;
	for (extent = extent_of(quarantine.first); extent->link.next && held.resident > allowance;
	     extent = extent_of(extent->link.next)) {
		if (!resident_size(extent))
			continue;
		count_held(extent, -1);
		discard(extent, options);
		count_held(extent, 1);
	}
}

void quarantine_add(struct heap_extent *extent, uint32_t options, size_t live_bytes)
{
	extent->freed_at = allocations;
	extent->state = EXTENT_QUARANTINED;
	list_append(&quarantine, &extent->link);
	count_held(extent, 1);

	while (held.blocks > QUARANTINE_BLOCKS ||
	       (held.space > QUARANTINE_SPACE && held.blocks > QUARANTINE_AGE + 1))
		evict_oldest();
	if (held.mapped > mapped_allowance(live_bytes) && region_may_unmap())
		limit_mapped(mapped_allowance(live_bytes));
	if (held.resident > KEPT_FLOOR)
		limit_resident(options, live_bytes);
}

static struct heap_extent *map_for_reuse(struct heap_extent *extent)
{
	if (!map(extent)) {
		extent_give(extent);
		return NULL;
	}
	if (extent->size <= MISSED_MAX / QUARANTINE_AGE)
		missed_bytes = min_size(missed_bytes + extent->size, MISSED_MAX);
	return extent;
}

/* An extent that is a little too long still saves the page faults. */
struct heap_extent *quarantine_take(size_t size)
{
	struct heap_extent *extent;

	for (extent = extent_of(quarantine.first); extent && age_of(extent) >= QUARANTINE_AGE;
	     extent = extent_of(extent->link.next)) {
		if (extent->size >= size && extent->size - size <= size / 4) {
			leave_quarantine(extent);
			return extent->unmapped ? map_for_reuse(extent) : extent;
		}
	}
	return NULL;
}

void quarantine_age(void)
{
	allocations++;
}

void quarantine_empty(void)
{
	while (quarantine.first)
		evict_oldest();
	missed_bytes = 0;
}

bool quarantine_has_page_traps(void)
{
	/* Under a memory limit, unmapped blocks must stay so. */
	return __atomic_load_n(&held.sealed_blocks, __ATOMIC_RELAXED) ||
	       (!region_is_limited() && __atomic_load_n(&held.mapped, __ATOMIC_RELAXED) !=
						__atomic_load_n(&held.space, __ATOMIC_RELAXED));
}
