/* SPDX-License-Identifier: GPL-2.0-or-later */
/* An allocator of the kind that servers have, which lives in the heap as an adapter's hooks do. */
#ifndef SELFTESTS_REGION_ALLOCATOR_H
#define SELFTESTS_REGION_ALLOCATOR_H

#include <stddef.h>

struct region {
	const char *name;
	size_t bytes; /* what its objects take */
};

#pragma GCC visibility push(default)
void *item_new(struct region *region, size_t size);
void *item_resize(void *item, size_t size);
void item_free(void *item);
size_t item_size(const void *item);
struct region *item_region(const void *item);
void region_reset(struct region *region);
void region_delete(struct region *region);
#pragma GCC visibility pop

#endif
