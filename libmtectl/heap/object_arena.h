/* SPDX-License-Identifier: MIT */
/*
 * Tagged objects for a server's own allocator. An arena stands beside one of the server's pools or
 * contexts, its owner: objects are carved from its blocks one after another, and end one by one or
 * all at once. As with the owner, one thread at a time may use it. abi/object_layout.h has the rest.
 */
#ifndef HEAP_OBJECT_ARENA_H
#define HEAP_OBJECT_ARENA_H

#include "abi/object_layout.h"
#include "heap/call_site.h"
#include "heap/guard.h"

#define OBJECT_CLASSES \
	(OBJECT_MAX_EXACT / MTECTL_GRANULE + (OBJECT_MAX_SHARED - OBJECT_MAX_EXACT) / OBJECT_STEP)
#define ARENA_BUCKET_BITS 12
/* A freed object's link in its free list lies behind the 8 bytes that object_free() leaves alone. */
#define FREE_LINK(header) (((struct object_header **)((header) + 1))[1])

struct object_arena {
	/* The next header goes at @cursor, and no object may end past @limit. */
	uintptr_t cursor, limit;
	struct object_block *block;
	/* A bit for each class that has freed objects. The lists of the others are stale. */
	uint64_t freed_classes;
	struct object_header **free_lists; /* NULL until an object is freed */
	uint8_t tag;			   /* of the last object */
	uint8_t shard;			   /* where it takes spare blocks from, and returns to */

	const void *owner;
	struct object_arena *next_in_bucket;
	const struct object_kind *kind;
	const char *name;
	/* The blocks that were filled since the last reset, and those of the large objects. */
	struct object_block *full_blocks, *large_blocks;
	/* What those take, and the server's own count that includes it, or NULL. */
	size_t bytes, *account;
	size_t max_bytes; /* if not 0, it takes no more blocks for small objects once it has this many */
	uintptr_t private; /* for the adapter; starts as 0 */
	/* For an adapter that links the arena into its owner's list of blocks, as if it were one. */
	uintptr_t anchor[4];
};

extern struct object_arena *arena_buckets[1 << ARENA_BUCKET_BITS] HIDDEN;

/* Whether adapters should hand out new objects. They must take back the old ones in any case. */
static inline bool objects_are_enabled(void)
{
	return (heap_options() & (HEAP_ENABLED | HEAP_ONLY)) == HEAP_ENABLED;
}

static inline struct object_arena **arena_bucket(const void *owner)
{
	return &arena_buckets[(uint32_t)(uintptr_t)owner * 0x9e3779b1U >> (32 - ARENA_BUCKET_BITS)];
}

struct object_arena *object_arena_search(const void *owner);

/* The owner's arena if it comes first in its bucket, as it does after object_arena_find(). */
MTECTL_INLINE struct object_arena *object_arena_peek(const void *owner)
{
	/* Arenas are never unmapped, and only the owner's thread changes which one is the owner's. */
	struct object_arena *arena = __atomic_load_n(arena_bucket(owner), __ATOMIC_RELAXED);

	return likely(arena && arena->owner == owner) ? arena : NULL;
}

/* The owner's arena, or NULL. */
MTECTL_INLINE struct object_arena *object_arena_find(const void *owner)
{
	struct object_arena *arena = __atomic_load_n(arena_bucket(owner), __ATOMIC_RELAXED);

	return !arena || likely(arena->owner == owner) ? arena : object_arena_search(owner);
}

/*
 * @owner has no arena yet. @name is for reports, and may be NULL; the daemon reads it even after
 * the arena has gone. @account, if not NULL, rises and falls with the memory that the arena takes,
 * apart from the one block that it keeps at a reset.
 * With a NULL @owner, the caller keeps track of the arena. Returns NULL if there is no memory.
 */
struct object_arena *object_arena_new(const struct object_kind *kind, const void *owner,
				      const char *name, size_t *account);

/* Keeps the objects, but lets a new owner at the same address have an arena of its own. */
void object_arena_disown(struct object_arena *arena);
/* Whether @pointer, which may be anything, is one of the arena's live objects. Walks its blocks. */
bool object_arena_has(const struct object_arena *arena, const void *pointer);

/* The functions that end in _at are for the inline ones below, which keep the hook's frame. */
void object_arena_reset_at(struct object_arena *arena, struct caller caller);
void object_arena_delete_at(struct object_arena *arena, struct caller caller);
void *object_allocate_at(struct object_arena *arena, size_t size, struct caller caller);
/* Gives the object a block of its own at any size, so that freeing it returns the memory. */
void *object_allocate_apart_at(struct object_arena *arena, size_t size, struct caller caller);
void object_free_at(void *object, struct caller caller);
void *object_resize_at(void *object, size_t size, struct caller caller);

MTECTL_INLINE bool object_arena_is_empty(const struct object_arena *arena)
{
	return !arena->full_blocks && !arena->large_blocks &&
	       (!arena->block ||
		arena->cursor == (uintptr_t)arena->block + arena->block->live_from);
}

/* Ends every object. */
MTECTL_INLINE void object_arena_reset(struct object_arena *arena, struct caller caller)
{
	if (!object_arena_is_empty(arena))
		object_arena_reset_at(arena, caller);
	KEEP_FRAME();
}

/* Ends every object, and the arena. */
MTECTL_INLINE void object_arena_delete(struct object_arena *arena, struct caller caller)
{
	object_arena_delete_at(arena, caller);
	KEEP_FRAME();
}

/* Tags and zeroes the object behind @header. The rest of its last granule becomes the canary. */
MTECTL_INLINE void *object_begin(struct object_header *header, uint32_t block_offset, size_t size,
				 unsigned int tag, struct call_site site)
{
	uintptr_t object = mtectl_with_tag((uintptr_t)(header + 1), tag);

	*header =
		(struct object_header){ { site.sites[0], site.sites[1] }, 0, size, OBJECT_LIVE, tag,
					block_offset / MTECTL_GRANULE };
	mtectl_granules_store(object, granule_up(size), true);
	canary_write(object, size - 1);
	return (void *)object;
}

/* The arena's block has room for @capacity. */
MTECTL_INLINE void *object_carve(struct object_arena *arena, size_t size, size_t capacity,
				 struct call_site site)
{
	uintptr_t header = arena->cursor;

	arena->cursor = header + sizeof(struct object_header) + capacity;
	arena->tag = heap.next_tag[arena->tag];
	return object_begin((struct object_header *)header, header - (uintptr_t)arena->block, size,
			    arena->tag, site);
}

/* @pointer with the tag of the memory that it points to. */
MTECTL_INLINE uintptr_t with_memory_tag(uintptr_t pointer)
{
	__asm__ volatile(MTECTL_ASM("ldg %0, [%0]") : "+r"(pointer) : : "memory");
	return pointer;
}

MTECTL_INLINE bool object_header_is_freed(const struct object_header *header)
{
	return heap_owns(header) && with_memory_tag((uintptr_t)header) == (uintptr_t)header &&
	       header->state == OBJECT_FREED;
}

/*
 * Takes the place of the last freed object of @class. A write after free that was let through may
 * have damaged its link. The rest of the list is then lost.
 */
MTECTL_INLINE void *object_reuse(struct object_arena *arena, size_t class, size_t size,
				 struct call_site site)
{
	struct object_header *header = arena->free_lists[class], *next = FREE_LINK(header);
	const uint8_t *next_tag = heap.next_tag;
	unsigned int tag = header->tag;

	if (next && likely(object_header_is_freed(next)))
		arena->free_lists[class] = next;
	else
		arena->freed_classes ^= 1UL << class;
	PIN(next_tag);
#pragma GCC unroll 3
	for (unsigned int i = 0; i < OBJECT_REUSE_STEPS; i++)
		tag = next_tag[tag];
	return object_begin(header, header->granules_into_block * MTECTL_GRANULE, size, tag, site);
}

/* The common case, which makes no call, and gives zeroes. NULL if object_allocate() is needed. */
MTECTL_INLINE void *object_try_allocate(struct object_arena *arena, size_t size,
					struct caller caller)
{
	size_t class = (size - 1) / MTECTL_GRANULE;
	struct call_site site;
	void *object;

	if (unlikely(size - 1 >= OBJECT_MAX_EXACT || !call_site_try(caller, &site)))
		return NULL;
	if (arena->freed_classes >> class & 1)
		object = object_reuse(arena, class, size, site);
	else if (likely(arena->cursor + sizeof(struct object_header) + granule_up(size) <=
			arena->limit))
		object = object_carve(arena, size, granule_up(size), site);
	else
		return NULL;
	if (!object)
		__builtin_unreachable();
	return object;
}

/*
 * @size may be anything, and includes the kind's prefix. The object is aligned to 16 bytes and
 * zeroed. Returns NULL if there is no memory.
 */
MTECTL_INLINE void *object_allocate(struct object_arena *arena, size_t size, struct caller caller)
{
	void *object = object_try_allocate(arena, size, caller);

	if (unlikely(!object))
		object = object_allocate_at(arena, size, caller);
	KEEP_FRAME();
	return object;
}

MTECTL_INLINE struct object_block *object_block_of(const struct object_header *header)
{
	return (struct object_block *)((uintptr_t)header -
				       header->granules_into_block * MTECTL_GRANULE);
}

/* Gives the object's @granule_bytes its header's tag again. */
MTECTL_INLINE void object_end(struct object_header *header, size_t granule_bytes, uintptr_t site)
{
	header->state = OBJECT_FREED;
	header->free_site = site;
	mtectl_granules_store((uintptr_t)(header + 1), granule_bytes, false);
}

MTECTL_INLINE void object_list_freed(struct object_arena *arena, size_t class,
				     struct object_header *header)
{
	struct object_header **lists = arena->free_lists;
	uint64_t classes = arena->freed_classes, bit = 1UL << class;

	arena->freed_classes = classes | bit;
	FREE_LINK(header) = classes & bit ? lists[class] : NULL;
	lists[class] = header;
}

/*
 * The common case of a free from the return address @site, which makes no call. False, with nothing
 * changed, if object_free() is needed. @object may also lie 16 bytes or more into any other memory.
 */
MTECTL_INLINE bool object_try_free(void *object, uintptr_t site)
{
	uintptr_t pointer = (uintptr_t)object, below = pointer - sizeof(struct object_header), last;
	struct object_header *header = (struct object_header *)with_memory_tag(below);
	struct object_arena *arena;
	size_t size_minus_1;

	if (unlikely((uintptr_t)header == below))
		return false;
	size_minus_1 = header->size - 1UL;
	if (unlikely(header->state != OBJECT_LIVE || size_minus_1 >= OBJECT_MAX_EXACT ||
		     header->tag != mtectl_tag_of(pointer)))
		return false;
	last = (uintptr_t)last_granule(pointer, size_minus_1);
	if (unlikely(with_memory_tag(last) != last || !canary_is_intact(pointer, size_minus_1)))
		return false;
	arena = object_block_of(header)->arena;
	if (unlikely(!arena->free_lists))
		return false;
	object_end(header, last - below, site);
	object_list_freed(arena, size_minus_1 / MTECTL_GRANULE, header);
	return true;
}

/* Reports a pointer that is not a live object. The first 8 bytes are left as they are. */
MTECTL_INLINE void object_free(void *object, struct caller caller)
{
	object_free_at(object, caller);
	KEEP_FRAME();
}

/* Like realloc(). Returns NULL, and leaves the object alone, if there is no memory or no object. */
MTECTL_INLINE void *object_resize(void *object, size_t size, struct caller caller)
{
	object = object_resize_at(object, size, caller);
	KEEP_FRAME();
	return object;
}

/* Whether @pointer is to a small object, live or not, rather than into a block of malloc()'s. */
MTECTL_INLINE bool object_is_small(const void *pointer)
{
	const struct heap_span *span =
		heap_owns(pointer) ? unit_at((uintptr_t)pointer)->span : NULL;
	unsigned int tag = mtectl_tag_of((uintptr_t)pointer);
	uint32_t index;

	if (!span || !tag)
		return false;
	index = (uint32_t)((uintptr_t)pointer - span->start) / span->slot_size;
	return index < span->slot_count && (slot_tag(span->states[index]) ^ tag) % 2;
}

/* These report a pointer that is not a live object, and then return NULL or 0. */
struct object_arena *object_arena_of(const void *object);
size_t object_size(const void *object);

/* For a server's statistics. */
struct arena_usage {
	size_t blocks, bytes, free_objects, free_bytes;
};

struct arena_usage object_arena_usage(const struct object_arena *arena);

#endif
