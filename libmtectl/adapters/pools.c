// SPDX-License-Identifier: MIT
/* Anchors, and the slots that the hooks for pool allocators share. Only the heaps have this file. */
#include "adapters/pools.h"

REFERENCE(pool_wrappers_start);
REFERENCE(pool_wrappers_end);

struct anchor *anchor_new(const struct object_kind *kind, struct anchor **link)
{
	struct object_arena *arena = object_arena_new(kind, NULL, NULL, NULL);
	struct anchor *anchor;

	if (!arena)
		return NULL;
	anchor = (struct anchor *)arena->anchor;
	*anchor = (struct anchor){};
	anchor_insert(link, anchor);
	return anchor;
}

struct anchor *anchors_take(struct anchor **link, size_t mark)
{
	struct anchor *anchors = NULL;

	while (*link) {
		struct anchor *block = *link;

		if (is_anchor(block, mark)) {
			*link = block->next;
			anchor_insert(&anchors, block);
		} else {
			link = &block->next;
		}
	}
	return anchors;
}
