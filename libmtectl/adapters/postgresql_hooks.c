// SPDX-License-Identifier: MIT
/*
 * Serves PostgreSQL's memory contexts from object arenas.
 *
 * The first allocation in a context reaches the hook on its type's alloc method. That gives the
 * context a shadow: an arena, and a table of methods which context->methods points to from then on.
 * The context itself stays intact. It keeps its older, "foreign" chunks, and serves new ones when
 * the arena may not or cannot.
 *
 * Our chunks have an 8-byte header under their own tag, since inline code reads it. It points to
 * the context, as PostgreSQL's own do before 16. From 16 on its low bits also select the methods
 * for aligned chunks, which are hooked. Few foreign chunks come that way.
 *
 * PostgreSQL's allocator is for one thread, so nothing here is locked.
 */
#include "adapters/postgresql.h"
#include "heap/object_arena.h"
#include "heap/region.h"
#include "heap/start.h"
#include "hooks/entry.h"

#define HEADER_SIZE sizeof(uintptr_t)
/* A context comes from malloc(), so these bits of its address are 0. */
#define METHOD_ID_MASK 15UL
#define MAX_ALLOC_SIZE 0x3fffffff
#define MCXT_ALLOC_HUGE 1
/* An AllocSet rounds sizes up to a power of two as far as this. */
#define ALLOC_CHUNK_LIMIT 8192
#define SMALLEST_BLOCK 1024
#define IDLE_BUCKET_BITS 8
#define MAX_IDLE_OF_NAME 8

enum {
	NEXT_postgresql_version,
	NEXT_postgresql_method_id,
	NEXT_postgresql_wrappers,
	NEXT_postgresql_wrappers_end,
	NEXT_CurrentMemoryContext,
	NEXT_MemoryContextAllocationFailure,
	NEXT_pg_snprintf,
	NEXT_pfree,
	NEXT_palloc0,
	NEXT_AllocSetContextCreateInternal,
	NEXT_AlignedAllocFree,
	NEXT_AlignedAllocRealloc,
	NEXT_AlignedAllocGetChunkContext,
	NEXT_AlignedAllocGetChunkSpace,
	NEXT_AllocSetAlloc,
	NEXT_GenerationAlloc,
	NEXT_SlabAlloc,
	NEXT_BumpAlloc,
};

/* These only lend their types to NEXT(). */
void *MemoryContextAllocationFailure(struct memory_context *context, size_t size, int flags);
int pg_snprintf(char *text, size_t size, const char *format, ...);
void pfree(void *chunk);
void *palloc0(size_t size);
struct memory_context *AllocSetContextCreateInternal(struct memory_context *parent,
						     const char *name, size_t reserve,
						     size_t first_block, size_t max_block);
void AlignedAllocFree(void *chunk);
void *AlignedAllocRealloc(void *chunk, size_t size, int flags);
struct memory_context *AlignedAllocGetChunkContext(void *chunk);
size_t AlignedAllocGetChunkSpace(void *chunk);

struct shadow {
	union context_methods methods;
	struct object_arena *arena;
	uintptr_t chunk_header;
	/* A copy, which is quicker to reach. */
	struct code_range wrappers;
	const union context_methods *original;
	/* The slot of the original alloc method, which also tells the context's type. */
	unsigned int type;
	/* If not, the context is as its last reset left it. */
	bool may_have_foreign_chunks;
	/* While it has no context: its list, and how many follow it there. */
	unsigned int idle_depth;
	struct shadow *next_idle;
};

static const struct object_kind chunk_kind = { "palloc", "palloc chunk", "context", HEADER_SIZE };
/* Chunks in a Bump context have no header, and end only with the context. */
static const struct object_kind bump_kind = { "palloc", "palloc chunk", "context", 0 };

/* Set before the first shadow is made. A process has only one PostgreSQL. */
static const uintptr_t *slots;
static struct code_range wrappers;

/*
 * Every query makes and deletes dozens of contexts. A deleted context's shadow waits here with its
 * arena for the next context of that name, which goes on in the same block. The block has the
 * name, so reports of its earlier chunks stay right.
 */
static struct shadow *idle_shadows[1 << IDLE_BUCKET_BITS];
/* These have no arena. */
static struct shadow *spare_shadows;

/* The aligned chunk that AlignedAllocRealloc() is moving. */
static uintptr_t moving_chunk;

static unsigned int version(void)
{
	return slots[NEXT_postgresql_version];
}

static struct shadow *shadow_of(const struct memory_context *context)
{
	return (struct shadow *)context->methods;
}

/*
 * Whether @chunk is or was an arena's object behind a header. The granule before that has another
 * tag, whereas a foreign chunk lies further inside a block that has one tag throughout.
 */
MTECTL_INLINE bool is_ours(const void *chunk)
{
	uintptr_t pointer = (uintptr_t)chunk;

	return pointer % MTECTL_GRANULE == HEADER_SIZE &&
	       mtectl_granule_tag(pointer - MTECTL_GRANULE) != mtectl_tag_of(pointer);
}

static uintptr_t *object_of(void *chunk)
{
	return (uintptr_t *)chunk - 1;
}

static struct memory_context *context_of(void *chunk)
{
	return (struct memory_context *)(*object_of(chunk) & ~METHOD_ID_MASK);
}

MTECTL_INLINE void *begin_chunk(const struct shadow *shadow, uintptr_t *object, size_t prefix)
{
	if (!prefix)
		return object;
	*object = shadow->chunk_header;
	return object + 1;
}

/* The original raises the error for a size that is not valid. Before 17 its callers have checked. */
static bool may_serve(size_t size, int flags)
{
	if (size > MAX_ALLOC_SIZE && version() >= 17 && !(flags & MCXT_ALLOC_HUGE))
		return false;
	return size <= PTRDIFF_MAX && objects_are_enabled();
}

static void *alloc_foreign(struct memory_context *context, size_t size, int flags)
{
	struct shadow *shadow = shadow_of(context);

	shadow->may_have_foreign_chunks = true;
	return ((context_alloc_fn *)slots[shadow->type])(context, size, flags);
}

static NOINLINE void *alloc_slow(struct memory_context *context, size_t size, int flags)
{
	const struct shadow *shadow = shadow_of(context);
	size_t prefix = shadow->arena->kind->prefix;
	uintptr_t *object = NULL;

	if (may_serve(size, flags))
		object = object_allocate_at(shadow->arena, prefix + size, CALLER(&wrappers));
	return object ? begin_chunk(shadow, object, prefix) : alloc_foreign(context, size, flags);
}

/*
 * Gives a zeroed @chunk, or returns false. It does not ask whether objects are enabled: after
 * "disable", an arena goes on until it needs another block.
 */
MTECTL_INLINE bool alloc_fast(const struct shadow *shadow, size_t size, size_t prefix, void **chunk)
{
	uintptr_t *object;

	if (unlikely(size > OBJECT_MAX_EXACT - prefix))
		return false;
	object = object_try_allocate(shadow->arena, prefix + size, CALLER(&shadow->wrappers));
	if (unlikely(!object))
		return false;
	*chunk = begin_chunk(shadow, object, prefix);
	return true;
}

static void *method_alloc(struct memory_context *context, size_t size, int flags)
{
	void *chunk;

	if (alloc_fast(shadow_of(context), size, HEADER_SIZE, &chunk))
		return chunk;
	return alloc_slow(context, size, flags);
}

static void *method_alloc_bump(struct memory_context *context, size_t size, int flags)
{
	void *chunk;

	if (alloc_fast(shadow_of(context), size, 0, &chunk))
		return chunk;
	return alloc_slow(context, size, flags);
}

/* Only a short cut, past memset(). */
static void *hook_palloc0(size_t size, const uintptr_t *next)
{
	struct memory_context *context = *(struct memory_context **)next[NEXT_CurrentMemoryContext];
	void *chunk;

	if (context->methods->v16.alloc != method_alloc ||
	    !alloc_fast(shadow_of(context), size, HEADER_SIZE, &chunk))
		return NEXT(palloc0)(size);
	context->is_reset = false;
	return chunk;
}

MTECTL_INLINE void free_chunk(void *chunk)
{
	object_free(object_of(chunk), CALLER(&wrappers));
}

static NOINLINE void pfree_slow(void *chunk, const uintptr_t *next)
{
	if (is_ours(chunk))
		free_chunk(chunk);
	else
		NEXT(pfree)(chunk);
}

/* Another short cut. Inlined copies of pfree(), as the JIT makes them, arrive by the methods. */
static void hook_pfree(void *chunk, const uintptr_t *next)
{
	if (unlikely((uintptr_t)chunk % MTECTL_GRANULE != HEADER_SIZE ||
		     !object_try_free(object_of(chunk), (uintptr_t)__builtin_return_address(0))))
		pfree_slow(chunk, next);
}

static void hook_AlignedAllocFree(void *chunk, const uintptr_t *next)
{
	if (is_ours(chunk))
		free_chunk(chunk);
	else
		NEXT(AlignedAllocFree)(chunk);
}

static void method_free_13(struct memory_context *context, void *chunk)
{
	if (is_ours(chunk))
		free_chunk(chunk);
	else
		shadow_of(context)->original->v13.free(context, chunk);
}

static NOINLINE void *resize_chunk(void *chunk, size_t size, int flags)
{
	const uintptr_t *next = slots;
	uintptr_t *object = object_of(chunk), *moved;
	size_t old_size = object_size(object);
	void *foreign;

	/* It has ended, and audit mode has let that through. Its contents are gone. */
	if (!old_size && version() < 17)
		return NULL;
	if (!old_size)
		return NEXT(MemoryContextAllocationFailure)(
			*(struct memory_context **)next[NEXT_CurrentMemoryContext], size, flags);

	if (may_serve(size, flags)) {
		moved = object_resize(object, HEADER_SIZE + size, CALLER(&wrappers));
		if (moved)
			return moved + 1;
	}
	foreign = alloc_foreign(context_of(chunk), size, flags);
	if (foreign) {
		copy_bytes(foreign, chunk, min_size(size, old_size - HEADER_SIZE));
		free_chunk(chunk);
	}
	return foreign;
}

static NOINLINE void *move_aligned(void *chunk, size_t size, int flags, const uintptr_t *next)
{
	moving_chunk = (uintptr_t)chunk;
	chunk = NEXT(AlignedAllocRealloc)(chunk, size, flags);
	moving_chunk = 0;
	return chunk;
}

static void *hook_AlignedAllocRealloc(void *chunk, size_t size, int flags, const uintptr_t *next)
{
	if (is_ours(chunk))
		return resize_chunk(chunk, size, flags);
	return move_aligned(chunk, size, flags, next);
}

static void *method_realloc_13(struct memory_context *context, void *chunk, size_t size)
{
	if (is_ours(chunk))
		return resize_chunk(chunk, size, 0);
	return shadow_of(context)->original->v13.realloc(context, chunk, size);
}

static struct memory_context *hook_AlignedAllocGetChunkContext(void *chunk, const uintptr_t *next)
{
	return is_ours(chunk) ? context_of(chunk) : NEXT(AlignedAllocGetChunkContext)(chunk);
}

/* What the context would have taken for the chunk, so that sorts spill at the same row as ever. */
static size_t chunk_space(void *chunk)
{
	size_t size = object_size(object_of(chunk)), header = HEADER_SIZE;
	unsigned int type;

	if (!size)
		return 0;
	/* AlignedAllocRealloc() copies all that we say is there, so it gets the true size. */
	if (moving_chunk - (uintptr_t)chunk < size)
		return size;

	type = shadow_of(context_of(chunk))->type;
	size = align_up(size - HEADER_SIZE, sizeof(uintptr_t));
	if (type == NEXT_AllocSetAlloc && size <= ALLOC_CHUNK_LIMIT)
		size = size ? 2UL << (63 - __builtin_clzl(size - 1)) : sizeof(uintptr_t);
	/* Before 16 a header also has the size or the block, and in a Generation context both. */
	if (version() < 16)
		header *= type == NEXT_GenerationAlloc ? 3 : 2;
	return header + size;
}

static size_t hook_AlignedAllocGetChunkSpace(void *chunk, const uintptr_t *next)
{
	return is_ours(chunk) ? chunk_space(chunk) : NEXT(AlignedAllocGetChunkSpace)(chunk);
}

static size_t method_get_chunk_space_13(struct memory_context *context, void *chunk)
{
	if (is_ours(chunk))
		return chunk_space(chunk);
	return shadow_of(context)->original->v13.get_chunk_space(context, chunk);
}

static bool method_is_empty(struct memory_context *context)
{
	const struct shadow *shadow = shadow_of(context);
	const union context_methods *original = shadow->original;

	return object_arena_is_empty(shadow->arena) &&
	       (version() < 16 ? original->v13.is_empty : original->v16.is_empty)(context);
}

static void method_stats(struct memory_context *context, context_print_fn *print, void *data,
			 struct context_counters *totals, bool to_stderr)
{
	const struct shadow *shadow = shadow_of(context);
	const union context_methods *original = shadow->original;
	struct arena_usage usage = object_arena_usage(shadow->arena);
	struct context_counters own = {};
	const uintptr_t *next = slots;
	char text[200];

	(version() < 16 ? original->v13.stats : original->v16.stats)(context, NULL, NULL, &own,
								     false);
	/* The arena's block in use stands in for the first block that the context keeps. */
	own.blocks += usage.blocks - (own.blocks && shadow->arena->block);
	own.free_chunks += usage.free_objects;
	own.total_space += usage.bytes;
	own.free_space += usage.free_bytes;
	if (print) {
		NEXT(pg_snprintf)(text, sizeof(text),
				  "%zu total in %zu blocks; %zu free (%zu chunks); %zu used",
				  own.total_space, own.blocks, own.free_space, own.free_chunks,
				  own.total_space - own.free_space);
		print(context, data, text, to_stderr);
	}
	if (totals) {
		totals->blocks += own.blocks;
		totals->free_chunks += own.free_chunks;
		totals->total_space += own.total_space;
		totals->free_space += own.free_space;
	}
}

static void method_reset(struct memory_context *context)
{
	struct shadow *shadow = shadow_of(context);

	object_arena_reset(shadow->arena, CALLER(&wrappers));
	if (unlikely(shadow->may_have_foreign_chunks)) {
		shadow->may_have_foreign_chunks = false;
		shadow->original->v16.reset(context);
	}
}

static struct shadow **idle_bucket(const char *name)
{
	return &idle_shadows[(uint32_t)(uintptr_t)name * 0x9e3779b1U >> (32 - IDLE_BUCKET_BITS)];
}

static bool suits(const struct shadow *idle, const char *name, unsigned int type)
{
	return idle->arena->name == name && idle->type == type;
}

MTECTL_INLINE void drop_shadow(struct shadow *shadow)
{
	object_arena_delete(shadow->arena, CALLER(&wrappers));
	shadow->next_idle = spare_shadows;
	spare_shadows = shadow;
}

static void method_delete(struct memory_context *context)
{
	struct shadow *shadow = shadow_of(context), **bucket = idle_bucket(shadow->arena->name);

	object_arena_reset(shadow->arena, CALLER(&wrappers));
	shadow->arena->account = NULL;
	context->methods = shadow->original;
	context->is_reset = !shadow->may_have_foreign_chunks;

	while (unlikely(*bucket && !suits(*bucket, shadow->arena->name, shadow->type))) {
		struct shadow *other = *bucket;

		*bucket = other->next_idle;
		drop_shadow(other);
	}
	shadow->idle_depth = *bucket ? (*bucket)->idle_depth + 1 : 0;
	if (shadow->idle_depth < MAX_IDLE_OF_NAME) {
		shadow->next_idle = *bucket;
		*bucket = shadow;
	} else {
		drop_shadow(shadow);
	}
	context->methods->v16.delete(context);
}

static void fill_methods(union context_methods *methods, const union context_methods *original,
			 context_alloc_fn *alloc)
{
	if (version() < 16) {
		methods->v13.free = method_free_13;
		methods->v13.realloc = method_realloc_13;
		methods->v13.get_chunk_space = method_get_chunk_space_13;
		methods->v13.is_empty = method_is_empty;
		methods->v13.stats = method_stats;
	} else {
		copy_bytes(&methods->v16, &original->v16, sizeof(methods->v16));
		methods->v16.is_empty = method_is_empty;
		methods->v16.stats = method_stats;
	}
	methods->v16.alloc = alloc;
	methods->v16.reset = method_reset;
	methods->v16.delete = method_delete;
}

/* NULL if there is no memory. */
static NOINLINE struct shadow *new_shadow(const struct memory_context *context, unsigned int type,
					  const uintptr_t *next)
{
	bool is_bump = type == NEXT_BumpAlloc;
	struct shadow *shadow;

	slots = next;
	wrappers = (struct code_range){ next[NEXT_postgresql_wrappers],
					next[NEXT_postgresql_wrappers_end] };
	if (!spare_shadows && heap_start())
		spare_shadows = region_take_struct(sizeof(*shadow));
	shadow = spare_shadows;
	if (!shadow)
		return NULL;
	shadow->arena =
		object_arena_new(is_bump ? &bump_kind : &chunk_kind, shadow, context->name, NULL);
	if (!shadow->arena)
		return NULL;
	spare_shadows = shadow->next_idle;
	shadow->type = type;
	shadow->wrappers = wrappers;
	shadow->original = context->methods;
	fill_methods(&shadow->methods, context->methods,
		     is_bump ? method_alloc_bump : method_alloc);
	return shadow;
}

static bool add_shadow(struct memory_context *context, unsigned int type, const uintptr_t *next)
{
	struct shadow **bucket = idle_bucket(context->name), *shadow = *bucket;

	if (likely(shadow && suits(shadow, context->name, type)))
		*bucket = shadow->next_idle;
	else
		shadow = new_shadow(context, type, next);
	if (!shadow)
		return false;
	shadow->arena->account = &context->mem_allocated;
	shadow->chunk_header = (uintptr_t)context | next[NEXT_postgresql_method_id];
	shadow->may_have_foreign_chunks = true;
	context->methods = &shadow->methods;
	return true;
}

/* A context that has its shadow still comes here when the original realloc moves a foreign chunk. */
static void *first_alloc(struct memory_context *context, size_t size, int flags,
			 const uintptr_t *next, unsigned int type)
{
	if (context->methods->v16.reset == method_reset ||
	    (objects_are_enabled() && add_shadow(context, type, next)))
		return context->methods->v16.alloc(context, size, flags);
	return ((context_alloc_fn *)next[type])(context, size, flags);
}

/* The first block would lie unused. A @reserve stays, such as ErrorContext's. */
static struct memory_context *
hook_AllocSetContextCreateInternal(struct memory_context *parent, const char *name, size_t reserve,
				   size_t first_block, size_t max_block, const uintptr_t *next)
{
	if (!reserve && objects_are_enabled())
		first_block = SMALLEST_BLOCK;
	return NEXT(AllocSetContextCreateInternal)(parent, name, reserve, first_block, max_block);
}

#define HOOK_ALLOC(name)                                                                 \
	static void *hook_##name(struct memory_context *context, size_t size, int flags, \
				 const uintptr_t *next)                                  \
	{                                                                                \
		return first_alloc(context, size, flags, next, NEXT_##name);             \
	}                                                                                \
	HOOK(name, 3)

HOOK_ALLOC(AllocSetAlloc);
HOOK_ALLOC(GenerationAlloc);
HOOK_ALLOC(SlabAlloc);
HOOK_ALLOC(BumpAlloc);
HOOK(pfree, 1);
HOOK(palloc0, 1);
HOOK(AllocSetContextCreateInternal, 5);
HOOK(AlignedAllocFree, 1);
HOOK(AlignedAllocRealloc, 3);
HOOK(AlignedAllocGetChunkContext, 1);
HOOK(AlignedAllocGetChunkSpace, 1);
REFERENCE(postgresql_version);
REFERENCE(postgresql_method_id);
REFERENCE(postgresql_wrappers);
REFERENCE(postgresql_wrappers_end);
REFERENCE(CurrentMemoryContext);
REFERENCE(MemoryContextAllocationFailure);
REFERENCE(pg_snprintf);
