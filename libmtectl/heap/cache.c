// SPDX-License-Identifier: MIT
/* Thread caches: their sizes, and their traffic with the arenas. */
#include "heap/cache.h"
#include "heap/region.h"
#include "heap/start.h"

static struct cache *spares;
static unsigned int caches_made;

static size_t capacity_of(unsigned int size_class)
{
	size_t size = class_size(size_class);

	if (size_class < EXACT_CLASSES)
		return min_size(8192 / size + 8, 64);
	return min_size(32768 / size + 1, 16);
}

static struct cache *make_cache(void)
{
	size_t slot_count = 0;
	struct cache *cache;
	struct slot *next;
	unsigned int i;

	for (i = 0; i < CLASSES; i++)
		slot_count += 1 + capacity_of(i);
	cache = region_take_struct(sizeof(*cache) + slot_count * sizeof(struct slot));
	if (!cache)
		return NULL;

	next = cache->slots;
	for (i = 0; i < CLASSES; i++) {
		cache->bins[i].top = next + 1;
		next += 1 + capacity_of(i);
		cache->bins[i].limit = next;
	}
	return cache;
}

struct cache *cache_new(void)
{
	struct cache *cache;

	if (!heap_start())
		return NULL;

	lock(LOCK_SPARE_CACHES);
	cache = spares;
	if (cache) {
		spares = cache->next_spare;
	} else {
		cache = make_cache();
		if (cache)
			cache->arena = caches_made++ % ARENAS;
	}
	unlock(LOCK_SPARE_CACHES);
	return cache;
}

/* Gives back all but the @keep most recently freed slots. */
static void drain(struct cache *cache, unsigned int size_class, size_t keep)
{
	struct bin *bin = &cache->bins[size_class];
	struct slot *bottom = (size_class ? bin[-1].limit : cache->slots) + 1;
	size_t count = bin->top - bottom - keep, i;

	arena_give(bottom, count, cache->stale);
	for (i = 0; i < keep; i++)
		bottom[i] = bottom[count + i];
	bin->top -= count;
	cache->bulk -= count * bulk_of(class_size(size_class));
}

void cache_flush_class(struct cache *cache, unsigned int size_class)
{
	if (cache->bins[size_class].top[-1].pointer)
		drain(cache, size_class, 0);
}

static void drain_from(struct cache *cache, unsigned int size_class)
{
	for (; size_class < CLASSES; size_class++)
		cache_flush_class(cache, size_class);
}

void cache_flush(struct cache *cache)
{
	for (; cache; cache = cache->stale_twin)
		drain_from(cache, 0);
}

void cache_delete(struct cache *cache)
{
	cache_flush(cache);
	cache->window = (struct stack_window){ 0 };

	lock(LOCK_SPARE_CACHES);
	cache->next_spare = spares;
	spares = cache;
	unlock(LOCK_SPARE_CACHES);
}

static NOINLINE struct cache *stale_twin_of(struct cache *cache)
{
	if (!cache->stale_twin) {
		cache->stale_twin = make_cache();
		if (!cache->stale_twin)
			return NULL;
		cache->stale_twin->stale = true;
		cache->stale_twin->arena = cache->arena;
	}
	return cache->stale_twin;
}

struct slot cache_take(struct cache *cache, unsigned int size_class, unsigned int flags)
{
	struct slot slot = { 0 };
	struct heap_span *span;
	struct bin *bin;
	size_t count;

	if (flags & TAKE_STALE && cache)
		cache = stale_twin_of(cache);
	if (!cache) {
		arena_take(0, size_class, &slot, 1, flags);
		return slot;
	}

	if (cache_pop(cache, size_class, &slot, &span))
		return slot;
	bin = &cache->bins[size_class];
	count = arena_take(cache->arena, size_class, bin->top, (capacity_of(size_class) + 1) / 2,
			   flags);
	bin->top += count;
	cache->bulk += count * bulk_of(class_size(size_class));
	cache_pop(cache, size_class, &slot, &span);
	return slot;
}

void cache_give(struct cache *cache, const struct heap_span *span, struct slot slot, bool stale)
{
	if (stale && cache)
		cache = stale_twin_of(cache);
	if (!cache) {
		arena_give(&slot, 1, stale);
		return;
	}

	while (!cache_has_room(cache, span)) {
		if (cache->bulk > BULK_LIMIT)
			drain_from(cache, EXACT_CLASSES);
		else
			drain(cache, span->size_class, capacity_of(span->size_class) / 2);
	}
	cache_push(cache, span, slot);
}
