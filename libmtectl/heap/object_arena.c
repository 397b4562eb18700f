// SPDX-License-Identifier: MIT
/* The life of arenas and of their objects, apart from the fast path in the header. */
#include "heap/block.h"
#include "heap/error.h"
#include "heap/object_arena.h"
#include "heap/region.h"
#include "heap/start.h"

/* An arena's blocks double from the smallest to the largest, so that a small one stays small. */
#define MIN_BLOCK_SHIFT 9
#define BLOCK_SIZES (OBJECT_MAX_BLOCK_SHIFT - MIN_BLOCK_SHIFT + 1)
/* An arena that is reset before it fills its block grows only to this. */
#define STEADY_BLOCK_SIZE 4096
/* A released block waits behind this many bytes of others, so that reports can still read it. */
#define SPARE_DELAY (16 << 10)
#define SPARE_LIMIT (64 << 10)

/* Released blocks of one size, the oldest first. */
struct spare_blocks {
	struct object_block *first, *last;
	size_t bytes;
};

struct object_arena *arena_buckets[1 << ARENA_BUCKET_BITS];

/*
 * Each shard has a lock, inside which nothing else is locked. The first has the arenas with owners,
 * and its lock guards the buckets too. The others spare the threads of a busy server one another.
 */
static struct shard {
	struct object_arena *spare_arenas;
	struct spare_blocks spare_blocks[BLOCK_SIZES];
} __attribute__((__aligned__(256))) shards[OBJECT_SHARDS];

static void charge(struct object_arena *arena, size_t bytes)
{
	arena->bytes += bytes;
	if (arena->account)
		*arena->account += bytes;
}

/* Makes the owner's arena the first of its bucket. */
static struct object_arena *move_to_front(const void *owner)
{
	struct object_arena **bucket = arena_bucket(owner), **link = bucket, *arena;

	while (*link && (*link)->owner != owner)
		link = &(*link)->next_in_bucket;
	arena = *link;
	if (arena && link != bucket) {
		*link = arena->next_in_bucket;
		arena->next_in_bucket = *bucket;
		__atomic_store_n(bucket, arena, __ATOMIC_RELEASE);
	}
	return arena;
}

struct object_arena *object_arena_search(const void *owner)
{
	struct object_arena *arena;

	lock(LOCK_OBJECT_ARENAS);
	arena = move_to_front(owner);
	unlock(LOCK_OBJECT_ARENAS);
	return arena;
}

struct object_arena *object_arena_new(const struct object_kind *kind, const void *owner,
				      const char *name, size_t *account)
{
	struct object_arena **bucket = arena_bucket(owner), *arena;
	unsigned int shard = owner ? 0 : heap_random(thread_pointer()) % OBJECT_SHARDS;

	lock(LOCK_OBJECT_ARENAS + shard);
	arena = shards[shard].spare_arenas;
	if (likely(arena)) {
		shards[shard].spare_arenas = arena->next_in_bucket;
	} else {
		unlock(LOCK_OBJECT_ARENAS + shard);
		arena = heap_start() ? region_take_struct(sizeof(*arena)) : NULL;
		if (!arena)
			return NULL;
		arena->shard = shard;
		lock(LOCK_OBJECT_ARENAS + shard);
	}
	arena->owner = owner;
	arena->kind = kind;
	arena->name = name;
	arena->account = account;
	arena->max_bytes = arena->private = 0;
	if (owner) {
		arena->next_in_bucket = *bucket;
		__atomic_store_n(bucket, arena, __ATOMIC_RELEASE);
	}
	unlock(LOCK_OBJECT_ARENAS + shard);
	return arena;
}

/* The lock is held. */
static void leave_bucket(struct object_arena *arena)
{
	if (!arena->owner)
		return;
	move_to_front(arena->owner);
	__atomic_store_n(arena_bucket(arena->owner), arena->next_in_bucket, __ATOMIC_RELEASE);
	arena->owner = NULL;
}

void object_arena_disown(struct object_arena *arena)
{
	lock(LOCK_OBJECT_ARENAS);
	leave_bucket(arena);
	unlock(LOCK_OBJECT_ARENAS);
}

static struct spare_blocks *spares_of_size(unsigned int shard, size_t size)
{
	return &shards[shard].spare_blocks[__builtin_ctzl(size) - MIN_BLOCK_SHIFT];
}

/* The oldest, if more than @keep bytes would be left. */
static struct object_block *pop_spare(struct spare_blocks *spares, size_t keep)
{
	struct object_block *block = spares->first;

	if (!block || spares->bytes - block->size < keep)
		return NULL;
	spares->first = block->next;
	spares->bytes -= block->size;
	return block;
}

/* The block's objects have ended. */
static void release_block(struct object_block *block, struct call_site site)
{
	unsigned int shard = block->arena->shard;
	struct spare_blocks *spares = spares_of_size(shard, block->size);
	struct labelled_stack stack;

	block->reset_site = site.sites[0];
	block->next = NULL;
	lock(LOCK_OBJECT_ARENAS + shard);
	*(spares->first ? &spares->last->next : &spares->first) = block;
	spares->last = block;
	spares->bytes += block->size;
	block = pop_spare(spares, SPARE_LIMIT);
	unlock(LOCK_OBJECT_ARENAS + shard);

	if (block) {
		block->magic = 0;
		block_free(block,
			   stack_label(&stack, block->kind, block->name, LABEL_SHARED | LABEL_RESET,
				       (struct call_site){ { block->reset_site } }));
	}
}

static struct object_block *take_block(const struct object_arena *arena, size_t size)
{
	struct labelled_stack stack;
	struct object_block *block;

	lock(LOCK_OBJECT_ARENAS + arena->shard);
	block = pop_spare(spares_of_size(arena->shard, size), SPARE_DELAY);
	unlock(LOCK_OBJECT_ARENAS + arena->shard);
	if (block)
		return block;
	return block_allocate(
		size, MTECTL_GRANULE,
		stack_label(&stack, arena->kind, NULL, LABEL_SHARED, (struct call_site){}));
}

static void fill_block(struct object_block *block, struct object_arena *arena, size_t size)
{
	block->magic = OBJECT_BLOCK_MAGIC;
	block->kind = arena->kind;
	block->name = arena->name;
	block->arena = arena;
	block->size = size;
}

/* A tag that the slot of a block with @tag never has. */
static unsigned int other_parity(unsigned int tag)
{
	return tag % 2 ? 2 : 1;
}

static size_t next_block_size(const struct object_arena *arena, size_t capacity)
{
	size_t size = 1UL << MIN_BLOCK_SHIFT;

	if (arena->block) {
		bool was_reset = arena->block->live_from > sizeof(*arena->block);

		size = min_size(2 * arena->block->size,
				was_reset ? STEADY_BLOCK_SIZE : OBJECT_MAX_BLOCK);
	}
	while (size < OBJECT_HEAD_SIZE + capacity + MTECTL_GRANULE)
		size *= 2;
	return size;
}

/* Gives the arena a block with room for @capacity. */
static bool start_block(struct object_arena *arena, size_t capacity, struct call_site site)
{
	size_t size = next_block_size(arena, capacity);
	struct object_block *old = arena->block, *block = take_block(arena, size);
	unsigned int tag;

	if (!block)
		return false;
	if (old)
		old->used = arena->cursor - (uintptr_t)old;
	if (old && old->used == old->live_from) {
		release_block(old, (struct call_site){ { old->reset_site } });
	} else if (old) {
		old->next = arena->full_blocks;
		arena->full_blocks = old;
	}

	/* The tags go on from where the block's first object left off, so that it gets a new one. */
	tag = ((struct object_header *)(block + 1))->tag;
	if (!tag || tag % 2 == mtectl_tag_of((uintptr_t)block) % 2)
		tag = other_parity(mtectl_tag_of((uintptr_t)block));
	arena->tag = tag;
	fill_block(block, arena, size);
	block->live_from = sizeof(*block);
	arena->block = block;
	arena->cursor = (uintptr_t)(block + 1);
	arena->limit = (uintptr_t)block + size - MTECTL_GRANULE;
	charge(arena, size);
	return true;
}

static size_t class_of(size_t capacity)
{
	if (capacity <= OBJECT_MAX_EXACT)
		return capacity / MTECTL_GRANULE - 1;
	return OBJECT_MAX_EXACT / MTECTL_GRANULE + (capacity - OBJECT_MAX_EXACT) / OBJECT_STEP - 1;
}

/* A large object's block, as the heap knows it, with the head under the object's tag again. */
static void *open_head(struct object_block *block, unsigned int tag)
{
	uintptr_t start = mtectl_with_tag((uintptr_t)block, tag);

	*block->link = block->next;
	if (block->next)
		block->next->link = block->link;
	charge(block->arena, -block->size);
	mtectl_granules_store(start, OBJECT_HEAD_SIZE, false);
	return (void *)start;
}

/* Makes the heap block at @start hold a large object, and returns that. */
static void *close_head(void *start, struct object_arena *arena, size_t size, struct call_site site)
{
	unsigned int tag = mtectl_tag_of((uintptr_t)start);
	struct object_block *block = (void *)mtectl_with_tag((uintptr_t)start, other_parity(tag));

	mtectl_granules_store((uintptr_t)block, OBJECT_HEAD_SIZE, false);
	fill_block(block, arena, size);
	block->link = &arena->large_blocks;
	block->next = arena->large_blocks;
	if (block->next)
		block->next->link = &block->next;
	arena->large_blocks = block;
	*(struct object_header *)(block + 1) =
		(struct object_header){ { site.sites[0], site.sites[1] }, 0, 0, OBJECT_LIVE, tag,
					sizeof(*block) / MTECTL_GRANULE };
	charge(arena, size);
	return (char *)start + OBJECT_HEAD_SIZE;
}

static NOINLINE void *allocate_large(struct object_arena *arena, size_t size, struct call_site site)
{
	struct labelled_stack stack;
	void *start;

	if (size > PTRDIFF_MAX)
		return NULL;
	start = block_allocate(OBJECT_HEAD_SIZE + size, MTECTL_GRANULE,
			       stack_label(&stack, arena->kind, arena->name, LABEL_LARGE, site));
	return start ? close_head(start, arena, size, site) : NULL;
}

static NOINLINE void free_large(struct object_block *block, enum object_label how,
				struct call_site site)
{
	struct labelled_stack stack;
	uintptr_t frame = stack_label(&stack, block->kind, block->name, LABEL_LARGE | how, site);

	block_free(open_head(block, ((struct object_header *)(block + 1))->tag), frame);
}

void *object_allocate_at(struct object_arena *arena, size_t size, struct caller caller)
{
	struct call_site site = call_site_find(caller);
	size_t capacity, class;

	if (size > OBJECT_MAX_SHARED)
		return allocate_large(arena, size, site);
	size += !size;
	capacity = object_capacity(size);
	class = class_of(capacity);
	if (arena->freed_classes >> class & 1)
		return object_reuse(arena, class, size, site);
	if (arena->cursor + sizeof(struct object_header) + capacity > arena->limit &&
	    ((arena->max_bytes && arena->bytes >= arena->max_bytes) ||
	     !start_block(arena, capacity, site)))
		return NULL;
	return object_carve(arena, size, capacity, site);
}

void *object_allocate_apart_at(struct object_arena *arena, size_t size, struct caller caller)
{
	return allocate_large(arena, size + !size, call_site_find(caller));
}

/* The header of a live object, or NULL. */
MTECTL_INLINE struct object_header *live_header(uintptr_t pointer)
{
	uintptr_t below = pointer - sizeof(struct object_header);
	struct object_header *header = (void *)mtectl_with_tag(below, mtectl_granule_tag(below));
	unsigned int tag = mtectl_tag_of(pointer);

	/* Data could pass for a header, but has the same tag as what follows it. */
	if (likely(header->state == OBJECT_LIVE && header->tag == tag &&
		   (uintptr_t)header != below && mtectl_granule_tag(pointer) == tag))
		return header;
	return NULL;
}

/* The same, but NULL comes once the error has been reported. */
MTECTL_INLINE struct object_header *header_of(const void *object)
{
	struct object_header *header = live_header((uintptr_t)object);

	if (unlikely(!header))
		heap_error(HEAP_BAD_FREE, (uintptr_t)object);
	return header;
}

/* Whether an object at @pointer would begin in the first @size bytes behind the block's head. */
static bool begins_in(const struct object_block *block, size_t size, const void *pointer)
{
	return mtectl_address_of((uintptr_t)pointer - (uintptr_t)block - OBJECT_HEAD_SIZE) < size;
}

bool object_arena_has(const struct object_arena *arena, const void *pointer)
{
	const struct object_block *block = arena->large_blocks;

	while (block && !begins_in(block, 1, pointer))
		block = block->next;
	if (!block) {
		block = arena->block;
		if (block && !begins_in(block, block->size - OBJECT_HEAD_SIZE, pointer))
			block = arena->full_blocks;
		while (block && !begins_in(block, block->size - OBJECT_HEAD_SIZE, pointer))
			block = block->next;
	}
	return block && !((uintptr_t)pointer % MTECTL_GRANULE) && live_header((uintptr_t)pointer);
}

MTECTL_INLINE void check_canary(const struct object_header *header)
{
	uintptr_t object = mtectl_with_tag((uintptr_t)(header + 1), header->tag);

	if (unlikely(!canary_is_intact(object, header->size - 1)))
		heap_error(HEAP_BAD_CANARY, object);
}

static void free_object(struct object_header *header, struct call_site site)
{
	struct object_block *block = object_block_of(header);
	struct object_arena *arena = block->arena;

	if (!header->size) {
		free_large(block, 0, site);
		return;
	}
	check_canary(header);
	object_end(header, granule_up(header->size), site.sites[0]);
	/* Without lists, the arena only keeps the object's place until it is reset. */
	if (unlikely(!arena->free_lists))
		arena->free_lists = region_take_struct(OBJECT_CLASSES * sizeof(void *));
	if (arena->free_lists)
		object_list_freed(arena, class_of(object_capacity(header->size)), header);
}

void object_free_at(void *object, struct caller caller)
{
	struct object_header *header = header_of(object);
	struct call_site site;

	if (unlikely(!header))
		return;
	if (unlikely(!call_site_try(caller, &site)))
		site = call_site_find(caller);
	free_object(header, site);
}

static void *resize_large(struct object_header *header, size_t size, struct call_site site)
{
	struct object_block *head = object_block_of(header);
	struct object_arena *arena = head->arena;
	size_t old_size = head->size;
	struct labelled_stack stack;
	uintptr_t frame = stack_label(&stack, head->kind, head->name, LABEL_LARGE, site);
	void *start = open_head(head, header->tag), *moved = NULL;
	struct block block;

	if (block_find(start, &block)) {
		moved = start;
		if (!block_resize(&block, OBJECT_HEAD_SIZE + size, frame))
			moved = block_move(start, &block, OBJECT_HEAD_SIZE + size, MTECTL_GRANULE,
					   frame);
	}
	if (moved)
		return close_head(moved, arena, size, site);
	close_head(start, arena, old_size, site);
	return NULL;
}

/* @size has the object's capacity. */
static void resize_in_place(struct object_header *header, uintptr_t object, size_t size)
{
	size_t old_end = granule_up(header->size), end = granule_up(size);

	check_canary(header);
	if (end > old_end)
		mtectl_granules_store(object + old_end, end - old_end, false);
	else if (end < old_end)
		mtectl_granules_store((uintptr_t)(header + 1) + end, old_end - end, false);
	canary_add(object, size - 1);
	header->size = size;
}

void *object_resize_at(void *object, size_t size, struct caller caller)
{
	struct object_header *header = header_of(object);
	void *moved;

	if (!header || size > PTRDIFF_MAX)
		return NULL;
	size += !size;
	if (!header->size && size > OBJECT_MAX_SHARED)
		return resize_large(header, size, call_site_find(caller));
	if (header->size && size <= OBJECT_MAX_SHARED &&
	    object_capacity(size) == object_capacity(header->size)) {
		resize_in_place(header, (uintptr_t)object, size);
		return object;
	}

	moved = object_allocate(object_block_of(header)->arena, size, caller);
	if (moved) {
		copy_bytes(moved, object,
			   min_size(size, header->size ?: object_block_of(header)->size));
		free_object(header, call_site_find(caller));
	}
	return moved;
}

struct object_arena *object_arena_of(const void *object)
{
	const struct object_header *header = header_of(object);

	return header ? object_block_of(header)->arena : NULL;
}

size_t object_size(const void *object)
{
	const struct object_header *header = header_of(object);

	if (!header)
		return 0;
	return header->size ?: object_block_of(header)->size;
}

static void count_blocks(struct arena_usage *usage, const struct object_block *block)
{
	for (; block; block = block->next) {
		usage->blocks++;
		usage->bytes += block->size;
	}
}

struct arena_usage object_arena_usage(const struct object_arena *arena)
{
	struct arena_usage usage = {};

	if (arena->block)
		usage = (struct arena_usage){ 1, arena->block->size, 0,
					      arena->limit - arena->cursor };
	count_blocks(&usage, arena->full_blocks);
	count_blocks(&usage, arena->large_blocks);
	for (size_t i = 0; i < OBJECT_CLASSES; i++) {
		if (!(arena->freed_classes >> i & 1))
			continue;
		for (struct object_header *header = arena->free_lists[i];
		     object_header_is_freed(header); header = FREE_LINK(header)) {
			usage.free_objects++;
			usage.free_bytes += sizeof(*header) + object_capacity(header->size);
		}
	}
	return usage;
}

/* Ends objects from @at on, and returns where it met @end, or a bigger or damaged object. */
MTECTL_INLINE uintptr_t end_plain_objects(uintptr_t at, uintptr_t end, uint32_t site)
{
	while (at < end) {
		struct object_header *header = (struct object_header *)at, found = *header;
		size_t size_minus_1 = found.size - 1UL;
		uintptr_t last = (uintptr_t)last_granule((uintptr_t)(header + 1), size_minus_1);

		if (unlikely(size_minus_1 >= OBJECT_MAX_EXACT || last >= end))
			break;
		if (found.state == OBJECT_LIVE) {
			if (unlikely(!canary_is_intact(with_memory_tag(last),
						       size_minus_1 % MTECTL_GRANULE)))
				break;
			header->free_site = site;
			header->state = OBJECT_RESET;
		}
		at = last + MTECTL_GRANULE;
	}
	return at;
}

/* Records that the block's objects up to @end have ended, and returns where they begin. */
MTECTL_INLINE uintptr_t mark_reset(struct object_block *block, uintptr_t end, struct call_site site)
{
	uintptr_t start = (uintptr_t)block + block->live_from;

	block->live_from = block->used = end - (uintptr_t)block;
	block->reset_site = site.sites[0];
	return start;
}

/*
 * Ends the block's objects up to @end, and gives them the block's tag again in one pass. An
 * overflow that was let through may have damaged a header, and the walk then stops there.
 */
static void end_objects(struct object_block *block, uintptr_t end, struct call_site site)
{
	uintptr_t start = mark_reset(block, end, site);

	for (uintptr_t at = start, next; (at = end_plain_objects(at, end, site.sites[0])) < end;
	     at = next) {
		struct object_header *header = (struct object_header *)at;

		next = (uintptr_t)(header + 1) + object_capacity(header->size);
		if (unlikely(next > end || !header->size))
			break;
		if (header->state == OBJECT_LIVE) {
			check_canary(header);
			header->state = OBJECT_RESET;
			header->free_site = site.sites[0];
		}
	}
	mtectl_granules_fill(start, end - start, false);
}

/* The block in use is not begun anew, so what is known of its objects lasts until it is full. */
static void reset(struct object_arena *arena, struct call_site site)
{
	if (arena->block)
		end_objects(arena->block, arena->cursor, site);
	while (arena->full_blocks) {
		struct object_block *block = arena->full_blocks;

		end_objects(block, (uintptr_t)block + block->used, site);
		arena->full_blocks = block->next;
		release_block(block, site);
	}
	while (arena->large_blocks)
		free_large(arena->large_blocks, LABEL_RESET, site);
	arena->freed_classes = 0;
	charge(arena, -arena->bytes);
}

static NOINLINE void reset_slow(struct object_arena *arena, struct caller caller)
{
	reset(arena, call_site_find(caller));
}

/* Some servers reset an arena for every row, so the case of a few objects makes no call. */
void object_arena_reset_at(struct object_arena *arena, struct caller caller)
{
	struct object_block *block = arena->block;
	uintptr_t start, end = arena->cursor;
	struct call_site site;

	/* Taking any block since the last reset would have added to arena->bytes. */
	if (unlikely(arena->bytes || !block || !call_site_try(caller, &site) ||
		     end_plain_objects((uintptr_t)block + block->live_from, end, site.sites[0]) <
			     end)) {
		reset_slow(arena, caller);
		return;
	}
	arena->freed_classes = 0;
	start = mark_reset(block, end, site);
	if (likely(end - start <= OBJECT_MAX_EXACT))
		mtectl_granules_store(start, end - start, false);
	else
		mtectl_granules_fill(start, end - start, false);
}

void object_arena_delete_at(struct object_arena *arena, struct caller caller)
{
	struct call_site site = call_site_find(caller);

	reset(arena, site);
	if (arena->block)
		release_block(arena->block, site);
	arena->block = NULL;
	arena->cursor = arena->limit = 0;

	lock(LOCK_OBJECT_ARENAS + arena->shard);
	leave_bucket(arena);
	arena->next_in_bucket = shards[arena->shard].spare_arenas;
	shards[arena->shard].spare_arenas = arena;
	unlock(LOCK_OBJECT_ARENAS + arena->shard);
}
