/* SPDX-License-Identifier: MIT */
/* Each thread keeps some free slots of each class, which it reaches without a lock. */
#ifndef HEAP_CACHE_H
#define HEAP_CACHE_H

#include "heap/arena.h"

/* What a cache may hold in the classes above HEAP_EXACT_MAX. */
#define BULK_LIMIT (512UL << 10)

/* A stack of free slots of one class. Under the lowest lies a slot with pointer 0. */
struct bin {
	struct slot *top, *limit;
};

/* The part of a thread's stack that is known to be readable. */
struct stack_window {
	uintptr_t low, high;
	bool complete; /* low is the stack's real end */
};

/* What one thread owns. Nothing in it is locked. */
struct cache {
	struct bin bins[CLASSES];
	struct stack_window window;
	/* Bytes in the bins above HEAP_EXACT_MAX. */
	size_t bulk;
	/* A second cache, for audit mode. Its slots are not zeroed, which the fast paths rely on. */
	struct cache *stale_twin;
	bool stale;
	uint8_t arena;
	struct cache *next_spare;
	struct slot slots[];
};

static inline bool bin_pop(struct bin *bin, struct slot *slot)
{
	struct slot *top = bin->top - 1;

	*slot = *top;
	if (unlikely(!slot->pointer))
		return false;
	bin->top = top;
	return true;
}

/* A bin is as large as a granule, so in the exact classes sizes serve as offsets. */
static inline struct bin *bin_at(struct cache *cache, size_t offset)
{
	_Static_assert(sizeof(struct bin) == MTECTL_GRANULE, "sizes serve as offsets");
	return (struct bin *)((char *)cache->bins + offset);
}

static inline size_t bulk_of(size_t slot_size)
{
	return slot_size > HEAP_EXACT_MAX ? slot_size : 0;
}

static inline bool cache_pop(struct cache *cache, unsigned int size_class, struct slot *slot,
			     struct heap_span **span)
{
	if (!bin_pop(&cache->bins[size_class], slot))
		return false;
	*span = unit_at(slot->pointer)->span;
	cache->bulk -= bulk_of((*span)->slot_size);
	return true;
}

static inline bool cache_has_room(const struct cache *cache, const struct heap_span *span)
{
	const struct bin *bin = &cache->bins[span->size_class];

	return bin->top != bin->limit && cache->bulk <= BULK_LIMIT;
}

static inline void cache_push(struct cache *cache, const struct heap_span *span, struct slot slot)
{
	cache->bulk += bulk_of(span->slot_size);
	*cache->bins[span->size_class].top++ = slot;
}

struct cache *cache_new(void);
void cache_delete(struct cache *cache);
void cache_flush(struct cache *cache);
void cache_flush_class(struct cache *cache, unsigned int size_class);

/* @cache is NULL in a thread that is exiting. The slot's pointer is 0 if none is to be had. */
struct slot cache_take(struct cache *cache, unsigned int size_class, unsigned int flags);
void cache_give(struct cache *cache, const struct heap_span *span, struct slot slot, bool stale);

#endif
