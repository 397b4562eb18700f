/* SPDX-License-Identifier: MIT */
/* An arena owns the spans that have slots out, in blocks or in threads' caches. */
#ifndef HEAP_ARENA_H
#define HEAP_ARENA_H

#include "heap/span.h"

/* A slot that is out of its span. */
struct slot {
	uintptr_t pointer; /* with the tag of its block, or of the next one if it is free */
	uint16_t *state;
};

/* A stale slot keeps the contents of its last block, as audit mode needs. Others are zero. */
#define TAKE_STALE (1U << 0)
/* For defragmenting: prefer the fullest spans. */
#define TAKE_FULLEST (1U << 1)
/* None that would take new memory. */
#define TAKE_PREPARED (1U << 2)

/* One size class, over all arenas. The counts are read without locks. */
struct class_totals {
	size_t slot_size, span_size, slots_per_span;
	size_t slots; /* in blocks, or in threads' caches */
	size_t spans, partial_spans;
};

/* Returns how many @slots it has filled in. */
size_t arena_take(unsigned int arena, unsigned int size_class, struct slot *slots, size_t wanted,
		  unsigned int flags);
/* All @slots are of one class. */
void arena_give(const struct slot *slots, size_t count, bool stale);
/* Whether @span, which has a live block, is emptier than the others of its class. */
bool arena_is_worth_emptying(const struct heap_span *span);
struct class_totals arena_class_totals(unsigned int size_class);

#endif
