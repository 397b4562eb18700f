// SPDX-License-Identifier: MIT
/* The pools of the Apache Portable Runtime, as in httpd. They are opaque, and stay so here. */
#include "adapters/table.h"
#include "inspect/shape.h"

/* In the order of patching: those that end objects come first. */
#define FUNCTIONS(X) \
	X(apr_pool_clear) X(apr_pool_destroy) X(apr_vsnprintf) X(apr_palloc) X(apr_pvsprintf)
#define FUNCTION_NAME(name) #name,

/* str x1, [x0, #offset] */
#define STORE_ARGUMENT 0xf9000001U
#define WITHOUT_OFFSET 0xffc003ffU
#define MAX_WRAPPER_BYTES (256 << 10)

/* Copies of these in their callers would escape the hooks. A build with APR_POOL_DEBUG fails too. */
static bool has_known_calls(const struct inspector *inspector)
{
	static const char *const calls[][2] = {
		{ "apr_pool_clear", "apr_pool_destroy" },
		{ "apr_pool_destroy", "apr_pool_destroy" },
		{ "apr_pool_terminate", "apr_pool_destroy" },
		{ "apr_thread_exit", "apr_pool_destroy" },
		{ "apr_pmemdup", "apr_palloc" },
		{ "apr_psprintf", "apr_pvsprintf" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(calls); i++)
		if (!shape_calls(inspector, shape_function(inspector, calls[i][0]), calls[i][1]))
			return false;
	return true;
}

static enum adapter_verdict inspect(struct inspector *inspector)
{
	const uint32_t *set_tag = shape_find(shape_function(inspector, "apr_pool_tag"),
					     WITHOUT_OFFSET, STORE_ARGUMENT);

	if (!set_tag || !has_known_calls(inspector))
		return ADAPTER_MISFIT;
	inspector_add_value(inspector, "apr_tag_index", *set_tag >> 10 & 0xfff);
	/* From its strings and tables to its threads: nearly all of the library. */
	shape_add_wrappers(inspector, "apr_pstrdup", "apr_thread_create", MAX_WRAPPER_BYTES);
	for (const char *const *name = NAMES(FUNCTIONS(FUNCTION_NAME) NULL); *name; name++)
		if (!inspector_add(inspector, "", *name))
			return ADAPTER_MISFIT;
	return ADAPTER_FITS;
}

const struct adapter apr_adapter = {
	.name = "APR",
	.role = ADAPTER_SERVER,
	.symbols = NAMES("apr_palloc"),
	.inspect = inspect,
	.allocator_functions = NAMES(FUNCTIONS(FUNCTION_NAME) "apr_pcalloc", "apr_psprintf"),
	.programs = NAMES("apache2", "httpd"),
	.own_memory = "pools, buckets and shared memory",
	.other_memory = "buckets and shared memory",
};

#ifdef IN_HEAP
#include <stdarg.h>

#include "adapters/pools.h"
#include "heap/thread.h"

#define SHORT_STRING 256

enum {
	NEXT_apr_tag_index = POOL_SLOTS,
	FUNCTIONS(HOOK_SLOT)
};

void apr_pool_clear(void *pool);
void apr_pool_destroy(void *pool);
void *apr_palloc(void *pool, size_t size);
char *apr_pvsprintf(void *pool, const char *format, va_list arguments);
int apr_vsnprintf(char *buffer, size_t size, const char *format, va_list arguments);

REFERENCE(apr_tag_index);
REFERENCE(apr_vsnprintf);

/* From the linker. The heap's code lies between this and its data. */
extern const char heap_elf_header[] __asm__("__ehdr_start") HIDDEN;

static const struct object_kind kind = { "APR", "pool object", "pool", 0 };

/* NULL means that APR should allocate. */
MTECTL_INLINE void *pool_allocate(void *pool, size_t size, const uintptr_t *next)
{
	struct object_arena *arena;

	if (unlikely(!objects_are_enabled()))
		return NULL;
	arena = object_arena_find(pool);
	if (unlikely(!arena))
		arena = object_arena_new(&kind, pool, ((char **)pool)[next[NEXT_apr_tag_index]],
					 NULL);
	return likely(arena) ? object_allocate(arena, size, POOL_CALLER()) : NULL;
}

static void *hook_apr_palloc(void *pool, size_t size, const uintptr_t *next)
{
	return pool_allocate(pool, size, next) ?: NEXT(apr_palloc)(pool, size);
}
HOOK(apr_palloc, 2);

/* With a @size of 0 it returns the whole length, and otherwise that of what fits. */
static int format_into(char *buffer, size_t size, const char *format, va_list arguments,
		       const uintptr_t *next)
{
	va_list copy;
	int length;

	va_copy(copy, arguments);
	length = NEXT(apr_vsnprintf)(buffer, size, format, copy);
	va_end(copy);
	return length;
}

/* APR's own formats straight into the free end of the pool's node, without apr_palloc(). */
static char *hook_apr_pvsprintf(void *pool, const char *format, va_list arguments,
				const uintptr_t *next)
{
	char buffer[SHORT_STRING], *string;
	bool is_whole;
	int length;

	if (!objects_are_enabled())
		return NEXT(apr_pvsprintf)(pool, format, arguments);
	length = format_into(buffer, sizeof(buffer), format, arguments, next);
	is_whole = length < SHORT_STRING - 1;
	if (!is_whole)
		length = format_into(NULL, 0, format, arguments, next);
	string = length < 0 ? NULL : pool_allocate(pool, length + 1UL, next);
	if (!string)
		return NEXT(apr_pvsprintf)(pool, format, arguments);

	if (is_whole)
		copy_bytes(string, buffer, length + 1UL);
	else
		format_into(string, length + 1UL, format, arguments, next);
	return string;
}
HOOK(apr_pvsprintf, 3);

/* A sub-pool ends where its ancestor was ended, above any number of APR's frames and of ours. */
static struct caller outermost(struct caller caller)
{
	struct code_range hooks = { (uintptr_t)heap_elf_header, (uintptr_t)&heap };
	uintptr_t high = stack_readable_end(thread_cache(), caller.frame);

	for (;;) {
		struct frame_record record = *(const struct frame_record *)caller.frame;

		if (frame_record_is_last(record, caller.frame, high) ||
		    (!is_wrapper(caller.wrappers, record.return_address) &&
		     !is_wrapper(&hooks, record.return_address)))
			return caller;
		caller.frame = record.next;
	}
}

/* Sub-pools and clean-ups use the objects, and may add more, so the objects end last. */
static void hook_apr_pool_clear(void *pool, const uintptr_t *next)
{
	struct object_arena *arena;

	NEXT(apr_pool_clear)(pool);
	arena = object_arena_find(pool);
	if (arena)
		object_arena_reset(arena, outermost(POOL_CALLER()));
}
HOOK(apr_pool_clear, 1);

/*
 * The arena must go after the clean-ups, but before another thread can get the pool's address.
 * Clearing is the first half of destroying, and so leaves the pool at that point.
 */
static void hook_apr_pool_destroy(void *pool, const uintptr_t *next)
{
	struct object_arena *arena;

	NEXT(apr_pool_clear)(pool);
	arena = object_arena_find(pool);
	if (arena)
		object_arena_disown(arena);
	/* This may lock the allocator's mutex, which can be one of the objects. */
	NEXT(apr_pool_destroy)(pool);
	if (arena)
		object_arena_delete(arena, outermost(POOL_CALLER()));
}
HOOK(apr_pool_destroy, 1);
#endif
