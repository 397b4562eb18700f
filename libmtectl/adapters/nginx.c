// SPDX-License-Identifier: MIT
/* nginx's pools. Their structures are public, and the same in every 1.x release. */
#include "adapters/table.h"
#include "inspect/shape.h"

struct ngx_cleanup {
	void (*handler)(void *data);
	void *data;
	struct ngx_cleanup *next;
};

struct ngx_pool {
	uintptr_t first_block[4];
	size_t max; /* larger objects come from malloc() */
	void *current, *chain, *large;
	struct ngx_cleanup *cleanup;
	void *log;
};

struct ngx_array {
	void *elements;
	size_t count, size, capacity;
	struct ngx_pool *pool;
};

/* In the order of patching: those that end objects come first. */
/* clang-format off */
#define FUNCTIONS(X) \
	X(ngx_destroy_pool) X(ngx_reset_pool) X(ngx_pfree) X(ngx_array_push) \
	X(ngx_palloc) X(ngx_pnalloc) X(ngx_pcalloc) X(ngx_pool_cleanup_add) X(ngx_create_pool)
/* clang-format on */
#define FUNCTION_NAME(name) #name,

#define ADD_IMMEDIATE 0x91000000U
#define WITHOUT_REGISTERS 0xfffffc00U
#define MAX_WRAPPER_BYTES 8192

static bool has_known_structures(const struct inspector *inspector)
{
	struct function_code push = shape_function(inspector, "ngx_array_push");

	return shape_find(shape_function(inspector, "ngx_create_pool"), WITHOUT_REGISTERS,
			  ADD_IMMEDIATE | sizeof(struct ngx_pool) << 10) &&
	       shape_has_field(shape_function(inspector, "ngx_palloc"),
			       offsetof(struct ngx_pool, max), 8) &&
	       shape_has_field(shape_function(inspector, "ngx_destroy_pool"),
			       offsetof(struct ngx_pool, cleanup), 8) &&
	       shape_has_field(push, offsetof(struct ngx_array, capacity), 8) &&
	       shape_has_field(push, offsetof(struct ngx_array, pool), 8);
}

/* Link-time optimisation may copy it into its callers, and the objects would then never end. */
static bool calls_destroy(const struct inspector *inspector, const char *caller)
{
	struct function_code code = shape_function(inspector, caller);

	return !code.first || shape_calls(inspector, code, "ngx_destroy_pool");
}

static enum adapter_verdict inspect(struct inspector *inspector)
{
	if (!has_known_structures(inspector) || !calls_destroy(inspector, "ngx_init_cycle") ||
	    !calls_destroy(inspector, "ngx_http_free_request") ||
	    !calls_destroy(inspector, "ngx_http_close_connection"))
		return ADAPTER_MISFIT;

	/* Pools, arrays and lists are linked one after another. */
	shape_add_wrappers(inspector, "ngx_create_pool", "ngx_list_push", MAX_WRAPPER_BYTES);
	for (const char *const *name = NAMES(FUNCTIONS(FUNCTION_NAME) NULL); *name; name++)
		if (!inspector_add(inspector, "", *name))
			return ADAPTER_MISFIT;
	return ADAPTER_FITS;
}

const struct adapter nginx_adapter = {
	.name = "nginx",
	.role = ADAPTER_SERVER,
	.symbols = NAMES("ngx_palloc"),
	.inspect = inspect,
	.allocator_functions = NAMES(FUNCTIONS(FUNCTION_NAME) "ngx_pstrdup", "ngx_array_create",
				     "ngx_array_push_n", "ngx_list_create", "ngx_list_push",
				     "ngx_create_temp_buf", "ngx_alloc_chain_link"),
	.programs = NAMES("nginx"),
	.own_memory = "pools and shared zones",
	.other_memory = "shared zones",
	.own_memory_is_in_small_blocks = true,
};

#ifdef IN_HEAP
#include "adapters/pools.h"

#define NGX_OK 0
/* A pool whose objects are ours needs no room of its own. nginx's least is 112 bytes. */
#define EMPTY_POOL_SIZE 128

enum {
	NGINX_SLOTS_START = POOL_SLOTS - 1,
	FUNCTIONS(HOOK_SLOT)
};

struct ngx_pool *ngx_create_pool(size_t size, void *log);
void ngx_destroy_pool(struct ngx_pool *pool);
void ngx_reset_pool(struct ngx_pool *pool);
void *ngx_palloc(struct ngx_pool *pool, size_t size);
void *ngx_pnalloc(struct ngx_pool *pool, size_t size);
void *ngx_pcalloc(struct ngx_pool *pool, size_t size);
intptr_t ngx_pfree(struct ngx_pool *pool, void *object);
struct ngx_cleanup *ngx_pool_cleanup_add(struct ngx_pool *pool, size_t size);
void *ngx_array_push(struct ngx_array *array);

static const struct object_kind kind = { "nginx", "pool object", "pool", 0 };

/* An arena's private word is the size above which nginx would have called malloc(). */
static struct object_arena *new_arena(const struct ngx_pool *pool, size_t max)
{
	struct object_arena *arena = object_arena_new(&kind, pool, NULL, NULL);

	if (arena)
		arena->private = max;
	return arena;
}

static NOINLINE void *allocate_slowly(struct ngx_pool *pool, size_t size, struct caller caller)
{
	struct object_arena *arena = object_arena_find(pool) ?: new_arena(pool, pool->max);

	if (!arena)
		return NULL;
	/* An idle connection is small only because it gives its buffers back. */
	if (size > OBJECT_MAX_EXACT && size > arena->private)
		return object_allocate_apart_at(arena, size, caller);
	return object_allocate_at(arena, size, caller);
}

/* The object is zeroed. NULL means that nginx should allocate. */
MTECTL_INLINE void *pool_allocate(struct ngx_pool *pool, size_t size, struct caller caller)
{
	struct object_arena *arena = object_arena_peek(pool);
	void *object;

	if (unlikely(!objects_are_enabled()))
		return NULL;
	object = likely(arena) ? object_try_allocate(arena, size, caller) : NULL;
	if (unlikely(!object))
		object = allocate_slowly(pool, size, caller);
	KEEP_FRAME();
	return object;
}

static void *hook_ngx_palloc(struct ngx_pool *pool, size_t size, const uintptr_t *next)
{
	return pool_allocate(pool, size, POOL_CALLER()) ?: NEXT(ngx_palloc)(pool, size);
}
HOOK(ngx_palloc, 2);

static void *hook_ngx_pnalloc(struct ngx_pool *pool, size_t size, const uintptr_t *next)
{
	return pool_allocate(pool, size, POOL_CALLER()) ?: NEXT(ngx_pnalloc)(pool, size);
}
HOOK(ngx_pnalloc, 2);

static void *hook_ngx_pcalloc(struct ngx_pool *pool, size_t size, const uintptr_t *next)
{
	return pool_allocate(pool, size, POOL_CALLER()) ?: NEXT(ngx_pcalloc)(pool, size);
}
HOOK(ngx_pcalloc, 2);

/* A compiler may have copied ngx_palloc() into this function. */
static struct ngx_cleanup *hook_ngx_pool_cleanup_add(struct ngx_pool *pool, size_t size,
						     const uintptr_t *next)
{
	void *data = size ? pool_allocate(pool, size, POOL_CALLER()) : NULL;
	struct ngx_cleanup *cleanup;

	if (!data)
		return NEXT(ngx_pool_cleanup_add)(pool, size);
	cleanup = NEXT(ngx_pool_cleanup_add)(pool, 0);
	if (cleanup)
		cleanup->data = data;
	return cleanup;
}
HOOK(ngx_pool_cleanup_add, 2);

static NOINLINE void *push_first(struct ngx_array *array, const uintptr_t *next)
{
	array->elements = pool_allocate(array->pool, array->size, POOL_CALLER());
	if (!array->elements)
		array->elements = NEXT(ngx_palloc)(array->pool, array->size);
	if (!array->elements)
		return NULL;
	array->capacity = 1;
	return NEXT(ngx_array_push)(array);
}

/*
 * nginx grows an array in place if it is the last object of its pool, and otherwise doubles it. So
 * one that was made with no room works only in place, which ours never are.
 */
static void *hook_ngx_array_push(struct ngx_array *array, const uintptr_t *next)
{
	if (unlikely(!array->capacity && !array->count))
		return push_first(array, next);
	return NEXT(ngx_array_push)(array);
}
HOOK(ngx_array_push, 1);

/*
 * Frees at any size, as nginx's own NGX_DEBUG_PALLOC does. Whatever is not a live object of the pool
 * is declined without a report: the gzip filter frees its buffer again when a client goes away.
 */
static intptr_t hook_ngx_pfree(struct ngx_pool *pool, void *object, const uintptr_t *next)
{
	struct object_arena *arena = object_arena_find(pool);

	if (!arena || !object_arena_has(arena, object))
		return NEXT(ngx_pfree)(pool, object);
	object_free(object, POOL_CALLER());
	return NGX_OK;
}
HOOK(ngx_pfree, 2);

static void hook_ngx_reset_pool(struct ngx_pool *pool, const uintptr_t *next)
{
	struct object_arena *arena = object_arena_find(pool);

	NEXT(ngx_reset_pool)(pool);
	if (arena)
		object_arena_reset(arena, POOL_CALLER());
}
HOOK(ngx_reset_pool, 1);

struct ending {
	const struct ngx_pool *pool;
	struct object_arena *arena;
};

/* Earlier clean-ups may allocate. After this one, another thread may get the pool's address. */
static void last_cleanup(void *data)
{
	struct ending *ending = data;

	ending->arena = object_arena_find(ending->pool);
	if (ending->arena)
		object_arena_disown(ending->arena);
}

/* The objects outlast the pool, because nginx reads its log, which may be one, up to the end. */
static void hook_ngx_destroy_pool(struct ngx_pool *pool, const uintptr_t *next)
{
	struct ending ending = { pool, NULL };
	struct ngx_cleanup last = { last_cleanup, &ending, NULL }, **link = &pool->cleanup;

	while (*link)
		link = &(*link)->next;
	*link = &last;
	NEXT(ngx_destroy_pool)(pool);
	if (ending.arena)
		object_arena_delete(ending.arena, POOL_CALLER());
}
HOOK(ngx_destroy_pool, 1);

static struct ngx_pool *hook_ngx_create_pool(size_t size, void *log, const uintptr_t *next)
{
	struct ngx_pool *pool;

	if (!objects_are_enabled() || size <= EMPTY_POOL_SIZE)
		return NEXT(ngx_create_pool)(size, log);
	pool = NEXT(ngx_create_pool)(EMPTY_POOL_SIZE, log);
	if (pool && !object_arena_find(pool))
		new_arena(pool, size - sizeof(*pool));
	return pool;
}
HOOK(ngx_create_pool, 2);
#endif
