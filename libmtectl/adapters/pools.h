/* SPDX-License-Identifier: MIT */
/*
 * What the hooks for pool allocators share: those of nginx, APR, MariaDB and MySQL, whose objects
 * end together with their pool. Each pool gets an object arena beside it.
 */
#ifndef ADAPTERS_POOLS_H
#define ADAPTERS_POOLS_H

#include "heap/object_arena.h"
#include "hooks/entry.h"

/* The first two slots are a struct code_range. An adapter numbers its own from POOL_SLOTS. */
enum {
	NEXT_pool_wrappers_start,
	NEXT_pool_wrappers_end,
	POOL_SLOTS
};

#define POOL_CALLER() CALLER((const struct code_range *)&next[NEXT_pool_wrappers_start])

/*
 * A pool that is copied or moved by value cannot be known by its address. Its arena goes into its
 * own list of blocks instead, disguised as a block without room: an anchor. Every function that
 * would free a block has a hook, which first takes the anchors out.
 */
struct anchor {
	struct anchor *next;
	uintptr_t words[3];
};

_Static_assert(sizeof(struct anchor) <= sizeof(((struct object_arena *)0)->anchor), "it must fit");

static inline struct object_arena *anchor_arena(const struct anchor *anchor)
{
	return (struct object_arena *)((uintptr_t)anchor - offsetof(struct object_arena, anchor));
}

/* @mark is the index of a word that is never 0 in the header of a real block. */
static inline bool is_anchor(const struct anchor *block, size_t mark)
{
	return block && !block->words[mark];
}

static inline void anchor_insert(struct anchor **link, struct anchor *anchor)
{
	anchor->next = *link;
	*link = anchor;
}

/* Makes an arena, and inserts its anchor at @link. Returns NULL if there is no memory. */
struct anchor *anchor_new(const struct object_kind *kind, struct anchor **link);
/* Takes the anchors out of a list of blocks, and returns them as a list of their own. */
struct anchor *anchors_take(struct anchor **link, size_t mark);

#endif
