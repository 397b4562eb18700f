// SPDX-License-Identifier: GPL-2.0-or-later
/* The diagnoser's source for buffer pools: which frame a pointer is for, and which page it held. */
#include <assert.h>
#include <string.h>

#include "abi/pool_layout.h"
#include "fault/source.h"

struct context {
	const struct target *target;
	uint64_t address;
	unsigned int tag;
	struct mtectl_pool pool;
};

/* A pool's struct starts a mapping, above its frames and right after an anonymous guard. */
static bool find_pool(struct context *context)
{
	const struct maps *maps = &context->target->maps;
	const struct mapping *at = maps_find(maps, context->address);
	struct mtectl_pool *pool = &context->pool;

	for (; at && at + 1 < maps->items + maps->count && at->end == at[1].start; at++)
		if (!at->name && target_read(context->target, at->end, pool, sizeof(*pool)) &&
		    pool->magic == POOL_MAGIC)
			return pool->version == POOL_VERSION && pool->frames.size &&
			       pool->frames.count && context->address >= pool->start;
	return false;
}

static bool read_note(const struct context *context, uint32_t id, union pool_note *note)
{
	for (uint64_t way = 0; id && way < NOTE_WAYS; way++)
		if (READ_ELEMENT(context->target, context->pool.notes,
				 (id & context->pool.note_mask) ^ way, note) &&
		    pool_note_id(note) == id)
			return true;
	return false;
}

static void read_stack(const struct context *context, uint32_t id, struct trace *trace)
{
	union pool_note note;

	static_assert(TRACE_DEPTH <= NOTE_WORDS, "a trace is read from one note");
	if (read_note(context, id, &note))
		for (size_t i = 0; i < TRACE_DEPTH && note.words[i]; i++)
			trace->frames[i] = note.words[i];
}

static uint64_t start_of(const struct context *context, uint64_t frame)
{
	return context->pool.frames.base + frame * context->pool.frames.size;
}

/* Fills in @block and returns it. */
static const struct block *block_in(const struct context *context, uint64_t frame,
				    const struct pool_past *page, struct block *block)
{
	union pool_note name;

	*block = (struct block){ .start = start_of(context, frame),
				 .size = context->pool.frames.size,
				 .is_freed = !!page->pointer,
				 .frame.number = frame,
				 .frame.file_offset = page->tenant.offset };
	snprintf(block->frame.pool, sizeof(block->frame.pool), "%.*s",
		 (int)sizeof(context->pool.name), context->pool.name);
	if (read_note(context, page->tenant.file, &name))
		snprintf(block->frame.file, sizeof(block->frame.file), "%.*s",
			 (int)sizeof(name.text), name.text);
	read_stack(context, page->tenant.loaded, &block->allocated);
	read_stack(context, page->evicted, &block->freed);
	return block;
}

/* The page that is or was in @frame under the pointer's tag, or NULL. */
static const struct block *find_page(const struct context *context, uint64_t frame,
				     struct block *block)
{
	const struct mtectl_pool *pool = &context->pool;
	struct pool_past page = {};
	uint8_t state;

	if (frame >= pool->frames.count)
		return NULL;
	if (READ_ELEMENT(context->target, pool->frames.states, frame, &state) &&
	    (state & (MTECTL_FRAME_LIVE | MTECTL_FRAME_TAG)) ==
		    (MTECTL_FRAME_LIVE | context->tag) &&
	    READ_ELEMENT(context->target, pool->tenants, frame, &page.tenant))
		return block_in(context, frame, &page, block);
	if (READ_ELEMENT(context->target, pool->history,
			 pool_history_index(frame, context->tag, pool->history_mask), &page) &&
	    page.pointer == mtectl_with_tag(start_of(context, frame), context->tag))
		return block_in(context, frame, &page, block);
	return NULL;
}

/* When the history has forgotten the pointer, a tag of the frame's own parity is a hint. */
static void blame_tag(const struct inquiry *inquiry, const struct context *context, uint64_t frame)
{
	enum cause cause = CAUSE_UNKNOWN;
	struct block block;

	if (!context->tag) {
		cause = CAUSE_STRIPPED_TAG;
	} else if (context->tag % 2 == frame % 2) {
		cause = CAUSE_STALE_FRAME;
		inquiry->result->uncertain = true;
	}
	blame(inquiry, cause, block_in(context, frame, &(struct pool_past){}, &block));
}

/* A guard counts as a part of the frame beside it. */
static uint64_t frame_at(const struct mtectl_frames *frames, uint64_t address)
{
	uint64_t frame = address < frames->base ? 0 : (address - frames->base) / frames->size;

	return frame < frames->count ? frame : frames->count - 1;
}

bool diagnose_pool(const struct inquiry *inquiry)
{
	const struct mtectl_fault *fault = inquiry->fault;
	struct context context = { .target = inquiry->target,
				   .address = fault->address,
				   .tag = fault->pointer_tag };
	struct block own, below, above;
	uint64_t frame;

	if (fault->kind == MTECTL_FAULT_ASYNC || !find_pool(&context))
		return false;
	frame = frame_at(&context.pool.frames, fault->address);

	if (find_page(&context, frame, &own)) {
		/* A fault well inside a live frame means that the program has retagged that part. */
		if (!blame_access(inquiry, &own))
			blame(inquiry, CAUSE_STALE_FRAME, &own);
	} else if (!blame_neighbours(inquiry, find_page(&context, frame - 1, &below),
				     find_page(&context, frame + 1, &above))) {
		blame_tag(inquiry, &context, frame);
	}
	return true;
}
