// SPDX-License-Identifier: MIT
/* The changes to frames that involve no file: claim, evict, seal and release. */
#include "pool/frame.h"
#include "pool/note.h"

uintptr_t frame_retag(const struct mtectl_pool *pool, size_t frame, bool zero)
{
	uintptr_t pointer = frame_next_pointer(pool, frame);

	if (zero || !(frame_state(pool, frame) & FRAME_PREPARED))
		pool_tag_range(pool, pointer, pool->frames.size, zero);
	return pointer;
}

int mtectl_pool_claim(struct mtectl_pool *pool, struct mtectl_io *io, unsigned int flags)
{
	struct pool_tenant tenant = { io->offset, io->file.name, NOTE_CALLER(pool) };
	int state = -EINVAL;
	uintptr_t pointer;

	if (!(flags & ~MTECTL_CLAIM_NO_ZERO))
		state = frame_acquire(pool, io->frame, tenant.loaded);
	if (state < 0) {
		io->data = NULL;
		io->result = state;
		return state;
	}
	pointer = frame_retag(pool, io->frame, !(flags & MTECTL_CLAIM_NO_ZERO));
	io->data = frame_publish(pool, io->frame, pointer, tenant);
	io->result = 0;
	return 0;
}

/* Like frame_acquire(), but leaves an empty frame as it was, with -ENOENT. */
static int acquire_live(const struct mtectl_pool *pool, size_t frame, uint32_t stack)
{
	int state = frame_acquire(pool, frame, stack);

	if (state < 0)
		return state;
	if (state & MTECTL_FRAME_LIVE)
		return 0;
	frame_set_state(pool, frame, state);
	return -ENOENT;
}

int mtectl_pool_evict(struct mtectl_pool *pool, size_t frame)
{
	int err = acquire_live(pool, frame, NOTE_CALLER(pool));

	if (err)
		return err;
	frame_retag(pool, frame, false);
	frame_set_empty(pool, frame, FRAME_PREPARED);
	return 0;
}

int mtectl_pool_seal(struct mtectl_pool *pool, size_t frame, void **data)
{
	int err = acquire_live(pool, frame, NOTE_CALLER(pool));
	uintptr_t pointer;

	if (err)
		return err;
	pointer = frame_retag(pool, frame, false);
	/* Every CPU must see the tags before the new owner looks at the contents. */
	__atomic_thread_fence(__ATOMIC_SEQ_CST);
	*data = frame_publish(pool, frame, pointer, pool->tenants[frame]);
	return 0;
}

/* Marks the frames busy but leaves them live, so that a failure can be undone. */
static int mark_range_busy(const struct mtectl_pool *pool, size_t first, size_t end)
{
	for (size_t frame = first; frame < end; frame++) {
		if (!(__atomic_fetch_or(&pool->frames.states[frame], FRAME_BUSY, __ATOMIC_ACQUIRE) &
		      FRAME_BUSY))
			continue;
		while (frame-- > first)
			frame_set_state(pool, frame, frame_state(pool, frame) & ~FRAME_BUSY);
		return -EBUSY;
	}
	return 0;
}

static void retag_if_live(const struct mtectl_pool *pool, size_t frame)
{
	if (frame_state(pool, frame) & MTECTL_FRAME_LIVE)
		frame_retag(pool, frame, false);
}

int mtectl_pool_release(struct mtectl_pool *pool, size_t first, size_t count)
{
	uint32_t stack = NOTE_CALLER(pool);
	size_t end = first + count;
	uintptr_t low, high;
	int err;

	if (first > pool->frames.count || count > pool->frames.count - first)
		return -ERANGE;
	err = mark_range_busy(pool, first, end);
	if (err)
		return err;
	low = round_up(frame_pointer(pool, first, 0), pool->page_size);
	high = frame_pointer(pool, end, 0) & -pool->page_size;

	/*
	 * Discarding resets the tags from low to high, which revokes those pointers. Frames
	 * that reach beyond are retagged. So are all in a shared pool, where a huge page
	 * that cannot be split is only zeroed.
	 */
	for (size_t frame = first; frame < end; frame++) {
		frame_save_history(pool, frame, frame_state(pool, frame), stack);
		if (pool->flags & MTECTL_POOL_SHARED || frame_pointer(pool, frame, 0) < low ||
		    frame_pointer(pool, frame + 1, 0) > high)
			retag_if_live(pool, frame);
	}
	if (low < high)
		err = pool_discard_pages(pool, low, high - low);
	for (size_t frame = first; frame < end; frame++) {
		if (err)
			retag_if_live(pool, frame);
		frame_set_empty(pool, frame, 0);
	}
	return err;
}
