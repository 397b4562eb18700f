/* SPDX-License-Identifier: MIT */
/* A change to a frame starts with frame_take() and ends with frame_fill() or frame_leave(). */
#ifndef POOL_FRAME_H
#define POOL_FRAME_H

#include "pool/memory.h"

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

/* What the frame will hand out next. Failures do not use up tags. */
static inline uintptr_t frame_next_pointer(const struct mtectl_pool *pool, size_t frame)
{
	unsigned int last = frame_state(pool, frame) & MTECTL_FRAME_TAG;

	return frame_pointer(pool, frame, is_tagged(pool) ? pool_next_tag(frame, last) : 0);
}

/* Remembers the page that a busy frame had in @state, for reports. */
static inline void frame_retire(const struct mtectl_pool *pool, size_t frame, unsigned int state,
				uint32_t stack)
{
	unsigned int tag = state & MTECTL_FRAME_TAG;

	if (state & MTECTL_FRAME_LIVE && is_tagged(pool))
		pool->history[pool_history_index(frame, tag, pool->history_mask)] =
			(struct pool_past){ frame_pointer(pool, frame, tag), pool->tenants[frame],
					    stack };
}

/* Returns the state that the frame had, or an error. The caller must change the memory's tag. */
static inline int frame_take(const struct mtectl_pool *pool, size_t frame, uint32_t stack)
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
	frame_retire(pool, frame, state, stack);
	return state;
}

/* The memory has the tag of @pointer by now. */
static inline void *frame_fill(const struct mtectl_pool *pool, size_t frame, uintptr_t pointer,
			       struct pool_tenant tenant)
{
	if (is_tagged(pool))
		pool->tenants[frame] = tenant;
	frame_set_state(pool, frame, mtectl_tag_of(pointer) | MTECTL_FRAME_LIVE);
	return (void *)pointer;
}

/* @prepared is FRAME_PREPARED or 0. */
static inline void frame_leave(const struct mtectl_pool *pool, size_t frame, unsigned int prepared)
{
	frame_set_state(pool, frame, (frame_state(pool, frame) & MTECTL_FRAME_TAG) | prepared);
}

/* Gives a busy frame's memory the next tag, and returns the pointer with it. */
uintptr_t frame_prepare(const struct mtectl_pool *pool, size_t frame, bool zero);

#endif
