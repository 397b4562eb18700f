/* SPDX-License-Identifier: MIT */
#ifndef HEAP_CACHE_H
#define HEAP_CACHE_H

#include "arena.h"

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
	/* Audit mode's slots are stale, so they stay out of the fast paths' reach. */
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

static inline bool bin_is_full(const struct bin *bin)
{
	return bin->top == bin->limit;
}

static inline void bin_push(struct bin *bin, struct slot slot)
{
	*bin->top++ = slot;
}

struct cache *cache_new(void);
void cache_delete(struct cache *cache);
void cache_flush(struct cache *cache);
void cache_locks(lock_fn apply);

/* @cache is NULL in a thread that is exiting. */
struct slot cache_take(struct cache *cache, unsigned int size_class, bool stale);
void cache_give(struct cache *cache, unsigned int size_class, struct slot slot, bool stale);

#endif
