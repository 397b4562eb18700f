// SPDX-License-Identifier: MIT
#include "heap/large_block.h"
#include "heap/trap.h"

#define RESIDENT_BLOCK_MAX (32UL << 20)
#define SAMPLE_SIZE 256UL
#define FENCED_MAX 1024

static size_t fenced_extents;

static bool seal(const struct heap_extent *extent, bool sealed)
{
	return os_seal(extent->start + heap.page_size, extent->size - 2 * heap.page_size, sealed);
}

/*
 * Most of the cost of sealing is the kernel splitting its mapping and merging it
 * again. Marking the outermost pages keeps a much reused extent apart for good.
 */
void trap_set_fences(struct heap_extent *extent, bool wanted)
{
	if (extent->fenced == wanted || (wanted && fenced_extents >= FENCED_MAX))
		return;
	extent->fenced = wanted;
	__atomic_fetch_add(&fenced_extents, wanted ? 1 : -1, __ATOMIC_RELAXED);
	os_set_apart(extent->start, heap.page_size, wanted);
	os_set_apart(extent->start + extent->size - heap.page_size, heap.page_size, wanted);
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
void trap_set(struct heap_extent *extent, uint32_t options)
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

/* Discarding resets the tags that were the trap, so seal first. */
void trap_shed(struct heap_extent *extent, uint32_t options)
{
	if (!extent->sealed && (options & (HEAP_CHECKS | HEAP_AUDIT)) == HEAP_CHECKS)
		extent->sealed = seal(extent, true);
	if (os_discard(extent->start, extent->size))
		extent->contents = CONTENTS_NONE;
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
