/* SPDX-License-Identifier: MIT */
/*
 * Records where blocks are allocated and freed. A stack is known by a hash of its frames, its id,
 * and is kept once, in the depot.
 */
#ifndef HEAP_STACK_H
#define HEAP_STACK_H

#include "heap/cache.h"
#include "rt/frame_record.h"

#define THIS_FRAME ((uintptr_t)__builtin_frame_address(0))
/* Goes after the last use of THIS_FRAME, which a tail call would pop. */
#define KEEP_FRAME() __asm__ volatile("")

/* Returns the id of the stack from @frame up, which is in the depot afterwards. */
uint32_t stack_capture(struct cache *cache, uintptr_t frame, uint32_t parent);
/* Frame records between @frame and this address can be read. @cache may be NULL. */
uintptr_t stack_readable_end(struct cache *cache, uintptr_t frame);

/* Returns the cell that has @wanted in the group of @id, trying its home first; or -1. */
static inline int depot_find(uint32_t id, uint32_t wanted)
{
	uint32_t way, home = depot_home(id);

	if (likely(heap.depot->ids[home] == wanted))
		return (int)home;
	for (way = 1; way < DEPOT_WAYS; way++)
		if (heap.depot->ids[home ^ way] == wanted)
			return (int)(home ^ way);
	return -1;
}

/* Most stacks have been seen before, and cost only a hash. @id starts as the parent's. */
MTECTL_INLINE bool stack_recognise(const struct cache *cache, uintptr_t frame, uint32_t *id)
{
	uintptr_t high = cache->window.high;
	uint32_t hash = *id;
	unsigned int depth;

	if (unlikely((frame < cache->window.low) | (frame >= high)))
		return false;

#pragma GCC unroll 16
	for (depth = 0; depth < STACK_DEPTH; depth++) {
		struct frame_record record = *(const struct frame_record *)frame;

		hash = stack_hash_step(hash, record.return_address);
		if (frame_record_is_last(record, frame, high))
			break;
		PIN(hash);
		frame = record.next;
	}
	*id = hash;
	return depot_find(hash, hash) >= 0;
}

#endif
