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

struct arena {
	struct lock lock;
	size_t bytes_out;
	struct list partial[CLASSES];
} __attribute__((__aligned__(128)));

static struct arena arenas[ARENAS];

static void count_out(struct arena *arena, const struct heap_span *span, size_t bytes)
{
	arena->bytes_out += bytes;
	if (span->slot_size >= HEAP_CARVABLE)
		__atomic_fetch_add(&heap.carvable_bytes, bytes, __ATOMIC_RELAXED);
}

static unsigned int upcoming_tag(const struct heap_span *span, size_t index)
{
	unsigned int last = slot_tag(span->states[index]);
	uint64_t random;

	if (last)
		return heap.next_tag[last];
	random = heap_random((uintptr_t)&span->states[index]);
	return index % 2 ? 1 + (random * 8 >> 32) * 2 : 2 + (random * 7 >> 32) * 2;
}

/* Takes the lowest free slots, and lists them highest first: caches are stacks. */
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

/* Slots that have yet to be prepared take new memory, which a little used class would waste. */
static size_t batch_limit(const struct heap_span *span)
{
	size_t unprepared = min_size(span->slot_count - span->prepared, span->free_count);

	return span->free_count - unprepared +
	       min_size(unprepared, FRESH_BATCH / span->slot_size + 1);
}

size_t arena_take(unsigned int arena_index, unsigned int size_class, struct slot *slots,
		  size_t wanted, bool stale)
{
	struct arena *arena = &arenas[arena_index];
	struct list *partial = &arena->partial[size_class];
	const uint16_t *unprepared;
	struct heap_span *span;
	size_t count, last, i;

	lock(&arena->lock);
	if (!partial->first) {
		span = span_obtain(size_class);
		if (!span) {
			unlock(&arena->lock);
			return 0;
		}
		span->arena = arena_index;
		list_append(partial, &span->link);
	}
	span = list_item(partial->first, struct heap_span, link);
	count = min_size(wanted, batch_limit(span));
	last = take_from_span(span, slots, count);
	unprepared = &span->states[span->prepared];
	if (last >= span->prepared)
		span->prepared = last + 1;
	if (!span->free_count)
		list_remove(partial, &span->link);
	count_out(arena, span, count * span->slot_size);
	unlock(&arena->lock);

	/* This takes page faults, so it waits until the lock is free. */
	for (i = 0; i < count && !stale && slots[i].state >= unprepared; i++)
		zero_and_tag(slots[i].pointer, span->slot_size);
	return count;
}

static void give_to_span(struct arena *arena, struct heap_span *span, size_t index, bool stale)
{
	span->free_slots[index / 64] |= 1ULL << index % 64;
	if (stale && index < span->prepared)
		span->prepared = index;
	count_out(arena, span, -(size_t)span->slot_size);

	if (!span->free_count++)
		list_append(&arena->partial[span->size_class], &span->link);
	if (span->free_count == span->slot_count) {
		list_remove(&arena->partial[span->size_class], &span->link);
		span_retire(span);
	}
}

void arena_give(const struct slot *slots, size_t count, bool stale)
{
	const struct slot *end = slots + count;

	while (slots < end) {
		/* A span changes arenas only while it is empty, which ours are not. */
		struct heap_span *span = unit_at(slots->pointer)->span;
		struct arena *arena = &arenas[span->arena];

		lock(&arena->lock);
		do {
			give_to_span(arena, span, slots->state - span->states, stale);
			if (++slots == end)
				break;
			span = unit_at(slots->pointer)->span;
		} while (arena == &arenas[span->arena]);
		unlock(&arena->lock);
	}
}

size_t arena_bytes_in_use(void)
{
	size_t bytes = 0, i;

	for (i = 0; i < ARENAS; i++)
		bytes += __atomic_load_n(&arenas[i].bytes_out, __ATOMIC_RELAXED);
	return bytes;
}

void arena_locks(lock_fn apply)
{
	size_t i;

	for (i = 0; i < ARENAS; i++)
		apply(&arenas[i].lock);
}
