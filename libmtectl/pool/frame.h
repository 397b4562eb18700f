/* SPDX-License-Identifier: MIT */
/*
 * A frame's state. A change starts with frame_acquire(), which sets FRAME_BUSY,
 * and ends with frame_publish() or frame_set_empty(), which clear it.
 */
#ifndef POOL_FRAME_H
#define POOL_FRAME_H

#include "pool/pool.h"

static inline uintptr_t frame_pointer(const struct mtectl_pool *pool, size_t frame,
				      unsigned int tag)
{
	return (pool->frames.base + frame * pool->frames.size) | (uintptr_t)tag << MTECTL_TAG_SHIFT;
}

static inline unsigned int frame_state(const struct mtectl_pool *pool, size_t frame)
{
	return __atomic_load_n(&pool->frames.states[frame], __ATOMIC_RELAXED);
}

static inline void frame_set_state(const struct mtectl_pool *pool, size_t frame, unsigned int state)
{
	__atomic_store_n(&pool->frames.states[frame], state, __ATOMIC_RELEASE);
}

/* The pointer that the frame hands out next. Only frame_publish() moves on to another tag. */
static inline uintptr_t frame_next_pointer(const struct mtectl_pool *pool, size_t frame)
{
	unsigned int last = frame_state(pool, frame) & MTECTL_FRAME_TAG;

	return frame_pointer(pool, frame, pool_is_tagged(pool) ? pool_next_tag(frame, last) : 0);
}

/* Remembers the page that a busy frame had in @state, for reports. */
static inline void frame_save_history(const struct mtectl_pool *pool, size_t frame,
				      unsigned int state, uint32_t stack)
{
	unsigned int tag = state & MTECTL_FRAME_TAG;

	if (state & MTECTL_FRAME_LIVE && pool_is_tagged(pool))
		pool->history[pool_history_index(frame, tag, pool->history_mask)] =
			(struct pool_past){ frame_pointer(pool, frame, tag), pool->tenants[frame],
					    stack };
}

/*
 * Marks the frame busy and no longer live, and returns its former state or an
 * error. The old pointer works until the caller retags the memory.
 */
static inline int frame_acquire(const struct mtectl_pool *pool, size_t frame, uint32_t stack)
{
	uint8_t state;

	if (frame >= pool->frames.count)
		return -ERANGE;
	state = frame_state(pool, frame);
	if (state & FRAME_BUSY ||
	    !__atomic_compare_exchange_n(&pool->frames.states[frame], &state,
					 (state & ~MTECTL_FRAME_LIVE) | FRAME_BUSY, false,
					 __ATOMIC_ACQUIRE, __ATOMIC_RELAXED))
		return -EBUSY;
	frame_save_history(pool, frame, state, stack);
	return state;
}

/* Makes @pointer the frame's pointer. The memory must have its tag already. */
static inline void *frame_publish(const struct mtectl_pool *pool, size_t frame, uintptr_t pointer,
				  struct pool_tenant tenant)
{
	if (pool_is_tagged(pool))
		pool->tenants[frame] = tenant;
	frame_set_state(pool, frame, mtectl_tag_of(pointer) | MTECTL_FRAME_LIVE);
	return (void *)pointer;
}

/* @prepared is FRAME_PREPARED if the memory has the next tag already, or else 0. */
static inline void frame_set_empty(const struct mtectl_pool *pool, size_t frame,
				   unsigned int prepared)
{
	frame_set_state(pool, frame, (frame_state(pool, frame) & MTECTL_FRAME_TAG) | prepared);
}

/* Gives a busy frame's memory the next tag, and returns the pointer with it. */
uintptr_t frame_retag(const struct mtectl_pool *pool, size_t frame, bool zero);

#endif
