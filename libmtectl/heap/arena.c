// SPDX-License-Identifier: MIT
/*
 * Moves slots between spans and thread caches, in batches. Threads draw on
 * different arenas, so they seldom share a lock or a line of slot states.
 */
#include "heap/arena.h"
#include "heap/guard.h"
#include "heap/list.h"
#include "heap/span.h"

#define FRESH_BATCH 4096

/* What an arena has of one size class. */
struct arena_class {
	/* Spans with both free and taken slots. Slots are taken from the first. */
	struct list partial;
	uint32_t spans, partial_spans;
	size_t slots_out;
};

static struct arena_class arenas[ARENAS][CLASSES] __attribute__((__aligned__(128)));
/* One bit for each arena that has ever had a span, so that totals need not touch the rest. */
static uint32_t used_arenas;

static struct arena_class *home_of(const struct heap_span *span)
{
	return &arenas[span->arena][span->size_class];
}

static struct heap_span *span_of(struct heap_link *link)
{
	return list_item(link, struct heap_span, link);
}

static void count_out(struct arena_class *home, const struct heap_span *span, size_t slots)
{
	home->slots_out += slots;
	if (span->slot_size >= HEAP_CARVABLE)
		__atomic_fetch_add(&heap.carvable_bytes, slots * span->slot_size, __ATOMIC_RELAXED);
}

static unsigned int upcoming_tag(const struct heap_span *span, size_t index)
{
	unsigned int previous = slot_tag(span->states[index]);
	uint64_t random;

	if (previous)
		return heap.next_tag[previous];
	/* A slot's first tag is one of the 8 odd ones, or of the 7 even ones other than 0. */
	random = heap_random((uintptr_t)&span->states[index]);
	return index % 2 ? 1 + (random * 8 >> 32) * 2 : 2 + (random * 7 >> 32) * 2;
}

/*
 * Takes the lowest free slots, and returns the highest one's index. They are listed highest
 * first, because a cache hands out its last entry first.
 */
static size_t take_from_span(struct heap_span *span, struct slot *slots, size_t count)
{
	uint64_t *word = span->free_slots;
	size_t index = 0;

	span->free_count -= count;
	while (count--) {
		while (!*word)
			word++;
		index = (word - span->free_slots) * 64 + __builtin_ctzl(*word);
		*word &= *word - 1;
		slots[count].state = &span->states[index];
		slots[count].pointer = mtectl_with_tag(span->start + index * span->slot_size,
						       upcoming_tag(span, index));
	}
	return index;
}

static size_t unprepared_slots(const struct heap_span *span)
{
	return min_size(span->slot_count - span->prepared, span->free_count);
}

/* Preparing a slot makes it resident, so a batch has only FRESH_BATCH bytes of unprepared ones. */
static size_t batch_limit(const struct heap_span *span, unsigned int flags)
{
	size_t unprepared = unprepared_slots(span);

	if (flags & TAKE_PREPARED)
		return span->free_count - unprepared;
	return span->free_count - unprepared +
	       min_size(unprepared, FRESH_BATCH / span->slot_size + 1);
}

static bool add_span(unsigned int arena, unsigned int size_class, unsigned int flags)
{
	struct arena_class *home = &arenas[arena][size_class];
	struct heap_span *span = span_obtain(size_class, flags & TAKE_PREPARED);

	if (!span)
		return false;
	span->arena = arena;
	list_append(&home->partial, &span->link);
	home->partial_spans++;
	if (!home->spans++)
		__atomic_fetch_or(&used_arenas, 1U << arena, __ATOMIC_RELAXED);
	return true;
}

/*
 * Sends the emptier of the first two partial spans to the back. Done at each step of a
 * defragmentation, that keeps one of the fullest in front, at a constant cost.
 */
static void promote_fuller_span(struct list *partial)
{
	struct heap_link *emptier = partial->first;

	if (!emptier || !emptier->next)
		return;
	if (span_of(emptier->next)->free_count >= span_of(emptier)->free_count)
		emptier = emptier->next;
	list_remove(partial, emptier);
	list_append(partial, emptier);
}

size_t arena_take(unsigned int arena, unsigned int size_class, struct slot *slots, size_t wanted,
		  unsigned int flags)
{
	struct arena_class *home = &arenas[arena][size_class];
	const uint16_t *unprepared;
	struct heap_span *span;
	size_t count = 0, highest, i;

	lock(LOCK_ARENA + arena);
	if (unlikely(flags & TAKE_FULLEST))
		promote_fuller_span(&home->partial);
	if (home->partial.first || add_span(arena, size_class, flags)) {
		span = span_of(home->partial.first);
		count = min_size(wanted, batch_limit(span, flags));
	}
	if (!count) {
		unlock(LOCK_ARENA + arena);
		return 0;
	}
	highest = take_from_span(span, slots, count);
	unprepared = &span->states[span->prepared];
	if (highest >= span->prepared)
		span->prepared = highest + 1;
	if (!span->free_count) {
		list_remove(&home->partial, &span->link);
		home->partial_spans--;
	}
	count_out(home, span, count);
	unlock(LOCK_ARENA + arena);

	/* This takes page faults, so it waits until the lock is free. */
	for (i = 0; i < count && !(flags & TAKE_STALE) && slots[i].state >= unprepared; i++)
		zero_and_tag(slots[i].pointer, span->slot_size);
	return count;
}

static void give_to_span(struct arena_class *home, struct heap_span *span, size_t index, bool stale)
{
	span->free_slots[index / 64] |= 1ULL << index % 64;
	if (stale && index < span->prepared)
		span->prepared = index;
	count_out(home, span, -1UL);

	if (!span->free_count++) {
		list_append(&home->partial, &span->link);
		home->partial_spans++;
	}
	if (span->free_count == span->slot_count) {
		list_remove(&home->partial, &span->link);
		home->partial_spans--;
		home->spans--;
		span_retire(span);
	}
}

void arena_give(const struct slot *slots, size_t count, bool stale)
{
	const struct slot *end = slots + count;

	while (slots < end) {
		/* A span changes arenas only while it is empty, which ours are not. */
		struct heap_span *span = unit_at(slots->pointer)->span;
		struct arena_class *home = home_of(span);
		unsigned int arena = span->arena;

		lock(LOCK_ARENA + arena);
		do {
			give_to_span(home, span, slots->state - span->states, stale);
			if (++slots == end)
				break;
			span = unit_at(slots->pointer)->span;
		} while (span->arena == arena);
		unlock(LOCK_ARENA + arena);
	}
}

/*
 * Blocks move only into the first span, which fills up, and never out of it or of a full one. So
 * moving converges. The eighth's margin gets spans moving that are all about equally full.
 */
bool arena_is_worth_emptying(const struct heap_span *span)
{
	struct arena_class *home = home_of(span);
	size_t taken, taken_in_partial;
	bool is_worth;

	lock(LOCK_ARENA + span->arena);
	promote_fuller_span(&home->partial);
	taken = span->slot_count - span->free_count;
	taken_in_partial =
		home->slots_out - (size_t)(home->spans - home->partial_spans) * span->slot_count;
	is_worth = span->free_count && home->partial.first != &span->link &&
		   taken * home->partial_spans <= taken_in_partial + taken_in_partial / 8;
	unlock(LOCK_ARENA + span->arena);
	return is_worth;
}

struct class_totals arena_class_totals(unsigned int size_class)
{
	struct class_totals totals = { .slot_size = class_size(size_class),
				       .span_size = class_span_size(size_class),
				       .slots_per_span = class_slot_count(size_class) };

	for (uint32_t rest = __atomic_load_n(&used_arenas, __ATOMIC_RELAXED); rest;
	     rest &= rest - 1) {
		const struct arena_class *home = &arenas[__builtin_ctz(rest)][size_class];

		totals.slots += __atomic_load_n(&home->slots_out, __ATOMIC_RELAXED);
		totals.spans += __atomic_load_n(&home->spans, __ATOMIC_RELAXED);
		totals.partial_spans += __atomic_load_n(&home->partial_spans, __ATOMIC_RELAXED);
	}
	return totals;
}
