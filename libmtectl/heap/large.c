// SPDX-License-Identifier: MIT
/*
 * Large blocks have tag 0, like their pointers, so only their guards are ever
 * tagged while they live. A freed one traps for a while, in quarantine.
 */
#include "extent.h"
#include "guard.h"
#include "large.h"
#include "list.h"

#define GUARD_TAG 15
/* The guard before a block. With the unused granule before that, blocks start a cache line. */
#define HEAD_GUARD_SIZE 48UL
#define HEAD_SIZE (MTECTL_GRANULE + HEAD_GUARD_SIZE)
#define MAX_SIZE (1UL << 46)
#define ASK_KERNEL_SIZE (1UL << 30)

/* A freed address stays unused for this many large allocations, within the limits. */
#define QUARANTINE_AGE 5
#define QUARANTINE_BLOCKS 64
#define QUARANTINE_SPACE (256UL << 20)
/* Quarantined blocks keep this much memory, and a share of what is in use. */
#define RESIDENT_FLOOR (7UL << 20)
#define RESIDENT_SHARE 32
#define RESIDENT_BLOCK_MAX (32UL << 20)
#define SAMPLE_SIZE 256UL
#define FENCED_MAX 1024
#define AUDIT_TAGGED_SIZE (4UL << 20)

/* What has to be cleared before a freed extent is used again. */
enum contents {
	CONTENTS_NONE,
	CONTENTS_EDGES,	  /* the pages with the guards, which the next block needs again */
	CONTENTS_DENSE,	  /* all of it, and zeroing is cheaper than faulting it back in */
	CONTENTS_UNKNOWN, /* all of it, but it may be mostly absent */
};

static struct lock large_lock;
static struct list quarantine;
static size_t quarantined_blocks, quarantined_space, quarantined_resident, sealed_blocks;
static size_t live_bytes, fenced_extents;
static uint64_t allocations;

static uintptr_t block_end(const struct heap_extent *extent)
{
	return extent->block + granule_up(extent->block_size);
}

static uintptr_t used_end(const struct heap_extent *extent)
{
	return align_up(block_end(extent) + extent->guard_size, heap.page_size);
}

static uintptr_t head_page(const struct heap_extent *extent)
{
	return (extent->block - HEAD_GUARD_SIZE) & -heap.page_size;
}

static uintptr_t tail_page(const struct heap_extent *extent)
{
	return (block_end(extent) - MTECTL_GRANULE) & -heap.page_size;
}

/* An extent's first and last page are never used. */
static size_t size_for(size_t offset, size_t size)
{
	return align_up(offset + granule_up(size) + GUARD_SIZE + heap.page_size, HEAP_UNIT);
}

static bool seal(const struct heap_extent *extent, bool sealed)
{
	return os_seal(extent->start + heap.page_size, extent->size - 2 * heap.page_size, sealed);
}

/*
 * Most of the cost of sealing is the kernel splitting its mapping and merging it
 * again. Marking the outermost pages keeps a much reused extent apart for good.
 */
static void set_fences(struct heap_extent *extent, bool wanted)
{
	if (extent->fenced == wanted || (wanted && fenced_extents >= FENCED_MAX))
		return;
	extent->fenced = wanted;
	__atomic_fetch_add(&fenced_extents, wanted ? 1 : -1, __ATOMIC_RELAXED);
	os_set_apart(extent->start, heap.page_size, wanted);
	os_set_apart(extent->start + extent->size - heap.page_size, heap.page_size, wanted);
}

static void clear_pages(uintptr_t start, uintptr_t end)
{
	if (start < end && !os_discard(start, end - start))
		zero_and_tag(start, end - start);
}

/* Makes a freed extent accessible, zero and untagged. If it cannot be, it is lost. */
static bool recycle(struct heap_extent *extent, bool for_reuse)
{
	uintptr_t head = head_page(extent), tail = tail_page(extent), end = used_end(extent);

	if (extent->sealed || !for_reuse)
		set_fences(extent, for_reuse);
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

static void count_quarantined(const struct heap_extent *extent, size_t sign)
{
	quarantined_blocks += sign;
	quarantined_space += sign * extent->size;
	quarantined_resident += sign * resident_size(extent);
	sealed_blocks += sign * extent->sealed;
}

static struct heap_extent *quarantined(struct heap_link *link)
{
	return link ? list_item(link, struct heap_extent, link) : NULL;
}

static void leave_quarantine(struct heap_extent *extent)
{
	list_remove(&quarantine, &extent->link);
	count_quarantined(extent, -1);
	extent->state = EXTENT_BUSY;
	if (unit_at(extent->block) != unit_at(extent->start) &&
	    unit_at(extent->block) != unit_at(extent->start + extent->size - 1))
		unit_at(extent->block)->extent = NULL;
}

static void evict_oldest(void)
{
	struct heap_extent *extent = quarantined(quarantine.first);

	leave_quarantine(extent);
	if (recycle(extent, false))
		extent_give(extent);
}

static bool has_served_its_time(const struct heap_extent *extent)
{
	return allocations - extent->freed_at >= QUARANTINE_AGE;
}

/* Discarding resets the tags that were the trap, so seal first. */
static void shed(struct heap_extent *extent, uint32_t options)
{
	count_quarantined(extent, -1);
	if (!extent->sealed && (options & (HEAP_CHECKS | HEAP_AUDIT)) == HEAP_CHECKS)
		extent->sealed = seal(extent, true);
	if (os_discard(extent->start, extent->size))
		extent->contents = CONTENTS_NONE;
	count_quarantined(extent, 1);
}

/* The newest block keeps its contents and tags in any case, and in audit mode a few more do. */
static void enforce_limits(uint32_t options)
{
	size_t budget = RESIDENT_FLOOR + live_bytes / RESIDENT_SHARE;
	struct heap_extent *extent;

	if (options & HEAP_AUDIT)
		budget += QUARANTINE_AGE * AUDIT_TAGGED_SIZE;
	while (quarantined_blocks > QUARANTINE_BLOCKS ||
	       (quarantined_space > QUARANTINE_SPACE && quarantined_blocks > QUARANTINE_AGE + 1))
		evict_oldest();

	for (extent = quarantined(quarantine.first);
	     extent->link.next && quarantined_resident > budget;
	     extent = quarantined(extent->link.next))
		if (resident_size(extent))
			shed(extent, options);
}

/* An extent that is a little too long still saves the page faults. */
static struct heap_extent *take_quarantined(size_t size)
{
	struct heap_extent *extent;

	for (extent = quarantined(quarantine.first); extent && has_served_its_time(extent);
	     extent = quarantined(extent->link.next)) {
		if (extent->size >= size && extent->size - size <= size / 4) {
			leave_quarantine(extent);
			return extent;
		}
	}
	return NULL;
}

static struct heap_extent *obtain(size_t size, size_t used)
{
	struct heap_extent *extent, *reused;

	if (size >= ASK_KERNEL_SIZE && !os_can_commit(used))
		return NULL;

	lock(&large_lock);
	reused = take_quarantined(size);
	extent = reused ?: extent_take(size);
	if (extent) {
		allocations++;
		__atomic_fetch_add(&live_bytes, used, __ATOMIC_RELAXED);
	}
	unlock(&large_lock);
	return reused && !recycle(reused, true) ? NULL : extent;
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
		set_fences(extent, false);
		lock(&large_lock);
		fits = extent_grow(extent, needed);
		unlock(&large_lock);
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

/* The program may have tagged parts of its block itself. */
static bool has_data(uintptr_t address)
{
	uint64_t checks = mtectl_checks_suspend();
	bool found = !is_zero(address, SAMPLE_SIZE);

	mtectl_checks_restore(checks);
	return found;
}

/* A guess, which only speed depends on. mincore() would know, but sandboxes forbid it. */
static bool looks_dense(const struct heap_extent *extent)
{
	/* The program may have protected pages too, but not one that it shares with the guard. */
	if (extent->block % heap.page_size &&
	    !has_data(head_page(extent) + heap.page_size - SAMPLE_SIZE))
		return false;
	return seal(extent, false) &&
	       has_data((extent->block + extent->block_size / 2) & -SAMPLE_SIZE);
}

/* Pages that are present trap more cheaply by their tags, and absent ones by being sealed. */
static void make_trap(struct heap_extent *extent, uint32_t options)
{
	uintptr_t inner = head_page(extent) + heap.page_size, tail = tail_page(extent);
	uintptr_t trap = mtectl_with_tag(extent->block, GUARD_TAG);
	size_t size = granule_up(extent->block_size);

	if (options & HEAP_AUDIT) {
		/* Only a tag fault can be survived. */
		seal(extent, false);
		tag_only(trap, min_size(size, AUDIT_TAGGED_SIZE));
		extent->contents = CONTENTS_UNKNOWN;
		return;
	}

	if (size > RESIDENT_BLOCK_MAX || inner >= tail) {
		extent->contents =
			os_discard(extent->start, extent->size) ? CONTENTS_NONE : CONTENTS_UNKNOWN;
	} else if (looks_dense(extent)) {
		tag_only(trap, size);
		extent->contents = CONTENTS_DENSE;
	} else {
		extent->contents =
			os_discard(inner, tail - inner) ? CONTENTS_EDGES : CONTENTS_UNKNOWN;
	}
	if (extent->contents == CONTENTS_DENSE)
		return;

	/* Either way this undoes the program's own mprotect() calls. */
	extent->sealed = options & HEAP_CHECKS && seal(extent, true);
	if (!extent->sealed)
		seal(extent, false);
}

bool large_free(struct heap_extent *extent, uint32_t options, uint32_t stack)
{
	uint8_t live = EXTENT_LIVE;

	if (!__atomic_compare_exchange_n(&extent->state, &live, EXTENT_BUSY, false,
					 __ATOMIC_ACQUIRE, __ATOMIC_RELAXED))
		return false;
	extent->stack = stack;
	make_trap(extent, options);

	lock(&large_lock);
	__atomic_fetch_sub(&live_bytes, extent->block_size, __ATOMIC_RELAXED);
	extent->freed_at = allocations;
	extent->state = EXTENT_QUARANTINED;
	list_append(&quarantine, &extent->link);
	count_quarantined(extent, 1);
	enforce_limits(options);
	unlock(&large_lock);

	if (!(options & HEAP_ENABLED))
		large_trim(false);
	return true;
}

void large_trim(bool unmap)
{
	lock(&large_lock);
	while (quarantine.first)
		evict_oldest();
	if (unmap)
		extent_unmap_free();
	unlock(&large_lock);
}

/* For audit mode, in which blocks that were freed earlier must not kill either. */
void large_unseal(void)
{
	if (__atomic_load_n(&sealed_blocks, __ATOMIC_RELAXED))
		large_trim(false);
}

size_t large_bytes_in_use(void)
{
	return __atomic_load_n(&live_bytes, __ATOMIC_RELAXED);
}

void large_locks(lock_fn apply)
{
	apply(&large_lock);
}
