// SPDX-License-Identifier: MIT
/*
 * madvise() and mlock() set flags on pages, which the next block there would inherit: it could be
 * missing in a child, or stay charged to RLIMIT_MEMLOCK. So the blocks in such a range are marked.
 *
 * A marked large block is unmapped when it is freed. For a small one the flags are cleared one by
 * one, except on pages that it shares with another marked block. While a span has marks its fast
 * paths are closed, so no other free pays for this. Marks change under the lock of the span's arena.
 */
#include <sys/mman.h>

#include "heap/advice.h"
#include "heap/region.h"
#include "heap/span.h"

#define NO_UNDO (-1)
#define KINDS (sizeof(kinds) / sizeof(kinds[0]))
/* In heap_span.advice, after one bit for each of kinds[]. */
#define ADVICE_LOCKED (1U << KINDS)

static const struct {
	int advice, undo;
} kinds[] = {
	{ MADV_RANDOM, MADV_NORMAL },	{ MADV_SEQUENTIAL, MADV_NORMAL },
	{ MADV_DONTFORK, MADV_DOFORK }, { MADV_WIPEONFORK, MADV_KEEPONFORK },
	{ MADV_DONTDUMP, MADV_DODUMP }, { MADV_MERGEABLE, MADV_UNMERGEABLE },
	{ MADV_HUGEPAGE, NO_UNDO },	{ MADV_NOHUGEPAGE, NO_UNDO },
};

static unsigned int bit_for(int advice)
{
	for (size_t kind = 0; kind < KINDS; kind++)
		if (kinds[kind].advice == advice)
			return 1U << kind;
	return 0;
}

bool advice_is_lasting(int advice)
{
	return bit_for(advice);
}

static size_t first_slot(const struct heap_span *span, uintptr_t start)
{
	return start > span->start ? (start - span->start) / span->slot_size : 0;
}

/* The index after the last slot that begins below @end. */
static size_t end_slot(const struct heap_span *span, uintptr_t end)
{
	return min_size((end - span->start - 1) / span->slot_size + 1, span->slot_count);
}

static bool has_marks(const struct heap_span *span, uintptr_t start, uintptr_t end)
{
	for (size_t i = first_slot(span, start); i < end_slot(span, end); i++)
		if (span->advised_slots[i / 64] >> i % 64 & 1)
			return true;
	return false;
}

static void mark_slots(struct heap_span *span, uintptr_t start, uintptr_t end, unsigned int bit)
{
	unsigned int arena = span->arena;

	lock(LOCK_ARENA + arena);
	if (!span->advised_slots)
		span->advised_slots = region_take_struct(align_up(span->slot_count, 64) / 8);
	for (size_t i = first_slot(span, start); i < end_slot(span, end); i++) {
		if (!span->advised_slots || span->arena != arena || span->states[i] & SLOT_FREE)
			continue;
		span->advised_slots[i / 64] |= 1ULL << i % 64;
		span->advice |= bit;
		span_update_fast_paths(span);
	}
	unlock(LOCK_ARENA + arena);
}

/* Marks the blocks of the span or extent at @address, up to @end. Returns where to go on. */
static uintptr_t mark_next(uintptr_t address, uintptr_t end, unsigned int bit)
{
	struct heap_span *span = unit_at(address)->span;
	struct heap_extent *extent;

	if (span) {
		if (span->memory == SPAN_IN_USE)
			mark_slots(span, address, end, bit);
		return span->start + span->size;
	}
	extent = address >= heap.origin ? extent_before(address) : NULL;
	if (!extent || extent->state != EXTENT_LIVE || address >= extent->start + extent->size)
		return align_up(address + 1, HEAP_UNIT);
	extent->advised = true;
	return extent->start + extent->size;
}

static void mark_range(const void *start, size_t size, unsigned int bit)
{
	uintptr_t address = mtectl_address_of((uintptr_t)start);
	uintptr_t end = address + min_size(size, heap.high - address);

	while (address < end)
		address = mark_next(address, end, bit);
}

void advice_note(const void *start, size_t size, int advice)
{
	mark_range(start, size, bit_for(advice));
}

void advice_note_lock(const void *start, size_t size)
{
	mark_range(start, size, ADVICE_LOCKED);
}

static void clear_flags(uintptr_t start, size_t size, unsigned int advice)
{
	for (size_t kind = 0; kind < KINDS; kind++)
		if (advice >> kind & 1 && kinds[kind].undo != NO_UNDO)
			os_advise(start, size, kinds[kind].undo);
	/* After mlockall() the program wants its next block there locked too. */
	if (advice & ADVICE_LOCKED && !region_is_all_locked())
		os_unlock(start, size);
}

void advice_undo(const struct block *block)
{
	struct heap_span *span = block->span;
	uint64_t *word = &span->advised_slots[block->index / 64], bit = 1ULL << block->index % 64;
	uintptr_t start = block->address & -heap.page_size;
	uintptr_t end = align_up(block->address + span->slot_size, heap.page_size);

	lock(LOCK_ARENA + span->arena);
	if (*word & bit) {
		*word &= ~bit;
		if (has_marks(span, start, start + heap.page_size))
			start += heap.page_size;
		if (has_marks(span, end - heap.page_size, end))
			end -= heap.page_size;
		if (start < end)
			clear_flags(start, end - start, span->advice);
		if (!has_marks(span, span->start, span->start + span->size)) {
			span->advice = 0;
			span_update_fast_paths(span);
		}
	}
	unlock(LOCK_ARENA + span->arena);
}
