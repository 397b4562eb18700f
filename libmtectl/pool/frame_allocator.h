/* SPDX-License-Identifier: MIT */
/* Frames for callers that cannot know how many they will need, from pools that grow in number. */
#ifndef POOL_FRAME_ALLOCATOR_H
#define POOL_FRAME_ALLOCATOR_H

#include <mtectl/pool.h>

struct allocated_frame {
	struct allocated_frame *next;
	struct mtectl_pool *pool;
	uint32_t number;
	uint32_t file; /* the name for reports, in this pool */
};

/* @size is a power of two from 512 to 65536. The frame is empty. NULL if there is no memory. */
struct allocated_frame *frame_allocator_get(size_t size);
/* Empties the frame. */
void frame_allocator_put(size_t size, struct allocated_frame *frame);
/* Every frame must have been put back. */
void frame_allocator_destroy(void);

#endif
