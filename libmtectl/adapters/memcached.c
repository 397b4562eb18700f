// SPDX-License-Identifier: MIT
/*
 * Memcached, whose threads keep freed read buffers and I/O objects in caches for reuse. The hooks
 * free them instead, so the caches run empty. Builds without the proxy export no symbols, and are
 * not recognised.
 */
#include "adapters/table.h"
#include "inspect/shape.h"

#define LOAD_WORD_FROM_X0 0xb9400000
#define LOAD_MASK 0xffc003e0
#define CBZ_WORD 0x34000000
#define CBZ_MASK 0xff00001f

/* The end of a cache_t, which follows a mutex and a list. */
struct cache_counts {
	uint64_t object_size;
	int32_t unused, total, free, limit;
};

#define HAS_COUNT(code, counts, field)                                         \
	shape_has_field(code, (counts) + offsetof(struct cache_counts, field), \
			sizeof((struct cache_counts){}.field))

/* A free begins by testing the limit for 0. That of a debug build checks red zones first. */
static enum adapter_verdict inspect(struct inspector *inspector)
{
	struct function_code put = shape_function(inspector, "do_cache_free");
	struct function_code take = shape_function(inspector, "do_cache_alloc");
	const uint32_t *load = shape_find(put, LOAD_MASK, LOAD_WORD_FROM_X0);
	size_t counts;

	if (!shape_function(inspector, "do_item_alloc").address)
		return ADAPTER_ABSENT;
	if (!load || load + 1 == put.end || (load[1] & CBZ_MASK) != (CBZ_WORD | (*load & 31)))
		return ADAPTER_MISFIT;
	counts = (*load >> 10 & 0xfff) * sizeof(int32_t) - offsetof(struct cache_counts, limit);
	if (!HAS_COUNT(put, counts, total) || !HAS_COUNT(put, counts, free) ||
	    !HAS_COUNT(take, counts, object_size) || !HAS_COUNT(take, counts, total) ||
	    !HAS_COUNT(take, counts, free) || !HAS_COUNT(take, counts, limit))
		return ADAPTER_MISFIT;
	inspector_add_value(inspector, "memcached_counts", counts);
	inspector_add(inspector, "", "do_cache_free");
	inspector_add(inspector, "", "do_cache_alloc");
	return ADAPTER_FITS;
}

const struct adapter memcached_adapter = {
	.name = "Memcached",
	.role = ADAPTER_SERVER,
	.symbols = NAMES("do_cache_alloc"),
	.inspect = inspect,
	.allocator_functions = NAMES("cache_alloc", "do_cache_alloc", "do_cache_free"),
	.programs = NAMES("memcached"),
	.own_memory = "slabs and cached buffers",
	.other_memory = "slabs",
};

#ifdef IN_HEAP
#include "heap/object_arena.h"
#include "hooks/entry.h"

enum {
	NEXT_memcached_counts,
	NEXT_do_cache_free,
	NEXT_do_cache_alloc,
};

void do_cache_free(char *cache, void *object);
void *do_cache_alloc(char *cache);

static const struct object_kind kind = { "memcached", "cache object", "cache", 0 };

/* The hooks' caller owns the cache, or holds its mutex. */
static struct cache_counts *counts_of(char *cache, const uintptr_t *next)
{
	return (struct cache_counts *)(cache + next[NEXT_memcached_counts]);
}

/* A cache that is over its limit passes the object on to free(), whoever made it. */
static NOINLINE void free_older(char *cache, void *object, const uintptr_t *next)
{
	struct cache_counts *counts = counts_of(cache, next);
	int32_t limit = counts->limit;

	counts->limit = -1;
	NEXT(do_cache_free)(cache, object);
	counts->limit = limit;
}

static void hook_do_cache_free(char *cache, void *object, const uintptr_t *next)
{
	if (!objects_are_enabled()) {
		NEXT(do_cache_free)(cache, object);
	} else if (heap_owns(object)) {
		counts_of(cache, next)->total--;
		release_call(object);
	} else {
		free_older(cache, object, next);
	}
}
HOOK(do_cache_free, 2);

static void *hook_do_cache_alloc(char *cache, const uintptr_t *next)
{
	struct cache_counts *counts = counts_of(cache, next);
	struct labelled_stack stack;
	void *object;

	if (!objects_are_enabled() || counts->free ||
	    (counts->limit && counts->total >= counts->limit))
		return NEXT(do_cache_alloc)(cache);
	object = allocate(counts->object_size, MTECTL_GRANULE,
			  stack_label_frames(&stack, &kind, THIS_FRAME));
	if (!object)
		return NEXT(do_cache_alloc)(cache);
	counts->total++;
	return object;
}
HOOK(do_cache_alloc, 1);
REFERENCE(memcached_counts);
#endif
