/* SPDX-License-Identifier: MIT */
/* Frames for callers that cannot know how many they will need, from pools that grow in number. */
#ifndef POOL_SUPPLY_H
#define POOL_SUPPLY_H

#include <mtectl/pool.h>

struct supplied_frame {
	struct supplied_frame *next;
	struct mtectl_pool *pool;
	uint32_t number;
	uint32_t file; /* the name for reports, in this pool */
};

/* @size is a power of two from 512 to 65536. The frame is empty. NULL if there is no memory. */
struct supplied_frame *supply_get(size_t size);
/* Empties the frame. */
void supply_put(size_t size, struct supplied_frame *frame);
/* Every frame must have been put back. */
void supply_free_all(void);

#endif
