// SPDX-License-Identifier: MIT
/* Changes to frames that involve no file. */
#include "pool/frame.h"
#include "pool/note.h"

uintptr_t frame_prepare(const struct mtectl_pool *pool, size_t frame, bool zero)
{
	uintptr_t pointer = frame_next_pointer(pool, frame);

	if (zero || !(frame_state(pool, frame) & FRAME_PREPARED))
		memory_tag(pool, pointer, pool->frames.size, zero);
	return pointer;
}

int mtectl_pool_claim(struct mtectl_pool *pool, struct mtectl_io *io, unsigned int flags)
{
	struct pool_tenant tenant = { io->offset, io->file.name, NOTE_CALLER(pool) };
	int state = flags & ~MTECTL_CLAIM_NO_ZERO ? -EINVAL :
						    frame_take(pool, io->frame, tenant.loaded);

	io->data = NULL;
	io->result = state < 0 ? state : 0;
	if (state >= 0)
		io->data = frame_fill(
			pool, io->frame,
			frame_prepare(pool, io->frame, !(flags & MTECTL_CLAIM_NO_ZERO)), tenant);
	return io->result;
}

static int take_live(const struct mtectl_pool *pool, size_t frame, uint32_t stack)
{
	int state = frame_take(pool, frame, stack);

	if (state < 0 || state & MTECTL_FRAME_LIVE)
		return state < 0 ? state : 0;
	frame_set_state(pool, frame, state);
	return -ENOENT;
}

int mtectl_pool_evict(struct mtectl_pool *pool, size_t frame)
{
	int err = take_live(pool, frame, NOTE_CALLER(pool));

	if (err)
		return err;
	frame_prepare(pool, frame, false);
	frame_leave(pool, frame, FRAME_PREPARED);
	return 0;
}

int mtectl_pool_seal(struct mtectl_pool *pool, size_t frame, void **data)
{
	int err = take_live(pool, frame, NOTE_CALLER(pool));
	uintptr_t pointer;

	if (err)
		return err;
	pointer = frame_prepare(pool, frame, false);
	/* Every CPU must see the tags before the new owner looks at the contents. */
	__atomic_thread_fence(__ATOMIC_SEQ_CST);
	*data = frame_fill(pool, frame, pointer, pool->tenants[frame]);
	return 0;
}

/* Marks the frames busy but leaves them live, so that a failure can be undone. */
static int hold_range(const struct mtectl_pool *pool, size_t first, size_t end)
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

static void revoke_held(const struct mtectl_pool *pool, size_t frame)
{
	if (frame_state(pool, frame) & MTECTL_FRAME_LIVE)
		frame_prepare(pool, frame, false);
}

int mtectl_pool_release(struct mtectl_pool *pool, size_t first, size_t count)
{
	uint32_t stack = NOTE_CALLER(pool);
	size_t end = first + count;
	uintptr_t low, high;
	int err;

	if (first > pool->frames.count || count > pool->frames.count - first)
		return -ERANGE;
	err = hold_range(pool, first, end);
	if (err)
		return err;
	low = round_up(frame_pointer(pool, first, 0), pool->page_size);
	high = frame_pointer(pool, end, 0) & -pool->page_size;

	/* Discarding resets tags, but a shared huge page that cannot be split is only zeroed. */
	for (size_t frame = first; frame < end; frame++) {
		frame_retire(pool, frame, frame_state(pool, frame), stack);
		if (pool->flags & MTECTL_POOL_SHARED || frame_pointer(pool, frame, 0) < low ||
		    frame_pointer(pool, frame + 1, 0) > high)
			revoke_held(pool, frame);
	}
	if (low < high)
		err = memory_discard(pool, low, high - low);
	for (size_t frame = first; frame < end; frame++) {
		if (err)
			revoke_held(pool, frame);
		frame_leave(pool, frame, 0);
	}
	return err;
}
