// SPDX-License-Identifier: MIT
/*
 * Memcached, whose threads keep freed read buffers and I/O objects in caches for reuse. A cache that
 * is over its limit frees them instead, so each free is made to look like that. Builds without the
 * proxy export no symbols, and are not recognised.
 */
#include "adapters/table.h"
#include "inspect/shape.h"

#define LOAD_WORD_FROM_X0 0xb9400000
#define LOAD_MASK 0xffc003e0

/* Both functions test the limit, which is the first field that a free looks at, and the total. */
static enum adapter_verdict inspect(struct inspector *inspector)
{
	struct function_code put = shape_function(inspector, "do_cache_free");
	struct function_code take = shape_function(inspector, "do_cache_alloc");
	const uint32_t *load = shape_find(put, LOAD_MASK, LOAD_WORD_FROM_X0);
	size_t limit = load ? (*load >> 10 & 0xfff) * sizeof(int32_t) : 0, total = limit - 2 * sizeof(int32_t);

	if (!shape_function(inspector, "do_item_alloc").address)
		return ADAPTER_ABSENT;
	/* CBZ of what was loaded. A debug build checks its red zones first. */
	if (!limit || load + 1 == put.end || (load[1] & 0xff00001f) != (0x34000000 | (*load & 31)) ||
	    !shape_has_field(put, total, sizeof(int32_t)) || !shape_has_field(take, total, sizeof(int32_t)) ||
	    !shape_has_field(take, limit, sizeof(int32_t)))
		return ADAPTER_MISFIT;
	inspector_add_value(inspector, "memcached_limit", limit);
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
	NEXT_memcached_limit,
	NEXT_do_cache_free,
	NEXT_do_cache_alloc,
};

void do_cache_free(char *cache, void *object);
void *do_cache_alloc(char *cache);

static const struct object_kind kind = { "memcached", "cache object", "cache", 0 };

/* The caller owns the cache or holds its mutex. */
static void hook_do_cache_free(char *cache, void *object, const uintptr_t *next)
{
	int32_t *limit = (int32_t *)(cache + next[NEXT_memcached_limit]), real_limit = *limit;

	if (objects_are_enabled())
		*limit = -1;
	NEXT(do_cache_free)(cache, object);
	*limit = real_limit;
}
HOOK(do_cache_free, 2);

static void *hook_do_cache_alloc(char *cache, const uintptr_t *next)
{
	void *object = NEXT(do_cache_alloc)(cache);
	struct labelled_stack stack;
	struct block block;

	/* Resizing a block to its own size records a new stack. */
	if (heap_owns(object) && objects_are_enabled() && block_find(object, &block))
		block_resize(&block, block.size, stack_label(&stack, &kind, NULL, LABEL_PLAIN, call_site_find(CALLER(NULL))));
	return object;
}
HOOK(do_cache_alloc, 1);
REFERENCE(memcached_limit);
#endif
