// SPDX-License-Identifier: GPL-2.0-or-later
/* Each function passes its call on to the arena. */
#include "heap/object_arena.h"
#include "region_allocator.h"

static const struct object_kind kind = { "test", "test item", "region", 0 };

static struct object_arena *arena_for(struct region *region)
{
	return object_arena_find(region) ?:
		       object_arena_new(&kind, region, region->name, &region->bytes);
}

void *item_new(struct region *region, size_t size)
{
	return object_allocate(arena_for(region), size, CALLER(NULL));
}

void *item_resize(void *item, size_t size)
{
	return object_resize(item, size, CALLER(NULL));
}

void item_free(void *item)
{
	object_free(item, CALLER(NULL));
}

size_t item_size(const void *item)
{
	return object_size(item);
}

struct region *item_region(const void *item)
{
	return (struct region *)object_arena_of(item)->owner;
}

void region_reset(struct region *region)
{
	object_arena_reset(arena_for(region), CALLER(NULL));
}

void region_delete(struct region *region)
{
	object_arena_delete(arena_for(region), CALLER(NULL));
}
