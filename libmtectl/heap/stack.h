/* SPDX-License-Identifier: MIT */
#ifndef HEAP_STACK_H
#define HEAP_STACK_H

#include "cache.h"

/* An AArch64 frame record. Code without frame pointers may leave anything in @next. */
struct frame {
	uintptr_t next;
	uintptr_t return_address;
};

#define THIS_FRAME ((uintptr_t)__builtin_frame_address(0))
/* Goes after the last use of THIS_FRAME, which a tail call would pop. */
#define KEEP_FRAME() __asm__ volatile("")

uint32_t stack_record(struct cache *cache, uintptr_t frame, uint32_t parent);
void stack_locks(lock_fn apply);

/* Returns the id of the stack from @frame up. Most stacks are known, and cost only a hash. */
MTECTL_INLINE uint32_t stack_capture(struct cache *cache, uintptr_t frame, uint32_t parent)
{
	uintptr_t at = frame, high;
	uint32_t id = parent;
	unsigned int depth;

	if (unlikely(!cache))
		return stack_record(cache, frame, parent);
	high = cache->window.high;
	if (unlikely((frame < cache->window.low) | (frame >= high)))
		return stack_record(cache, frame, parent);

#pragma GCC unroll 16
	for (depth = 0; depth < STACK_DEPTH; depth++) {
		struct frame record = *(const struct frame *)at;

		id = stack_hash_step(id, record.return_address);
		if ((record.next <= at) | (record.next >= high))
			break;
		at = record.next;
	}
	if (likely(heap.depot->ids[depot_home(id)] == id))
		return id;
	return stack_record(cache, frame, parent);
}

#endif
