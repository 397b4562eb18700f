// SPDX-License-Identifier: GPL-2.0-or-later
/* Finds the frame and the page that a faulting pointer belongs to, from a pool's tables. */
#include <assert.h>
#include <string.h>

#include "abi/pool_layout.h"
#include "fault/diagnose_pool.h"

/* A CPU may name any byte of an access, and one access is at most this long. */
#define WIDEST_ACCESS 64

#define READ_ELEMENT(context, array, index, object)                                             \
	target_read((context)->target, (uint64_t)(array) + (index) * sizeof(*(object)), object, \
		    sizeof(*(object)))

struct context {
	const struct target *target;
	struct mtectl_pool pool;
	uint64_t address;
	unsigned int tag;
	struct diagnosis *result;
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
		if (READ_ELEMENT(context, context->pool.notes, (id & context->pool.note_mask) ^ way,
				 note) &&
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

static bool conclude(const struct context *context, enum cause cause, uint64_t frame,
		     const struct pool_past *page)
{
	struct diagnosis *result = context->result;
	union pool_note name;

	*result = (struct diagnosis){ .cause = cause,
				      .address = context->address,
				      .block = start_of(context, frame),
				      .block_size = context->pool.frames.size,
				      .frame.number = frame,
				      .frame.file_offset = page->tenant.offset };
	snprintf(result->frame.pool, sizeof(result->frame.pool), "%.*s",
		 (int)sizeof(context->pool.name), context->pool.name);
	if (read_note(context, page->tenant.file, &name))
		snprintf(result->frame.file, sizeof(result->frame.file), "%.*s",
			 (int)sizeof(name.text), name.text);
	read_stack(context, page->tenant.loaded, &result->allocated);
	read_stack(context, page->evicted, &result->freed);
	return true;
}

/* Whether the pointer is the current one of @frame. */
static bool blame_live(const struct context *context, uint64_t frame)
{
	uint64_t start = start_of(context, frame);
	struct pool_past page = {};
	uint8_t state;

	if (frame >= context->pool.frames.count ||
	    !READ_ELEMENT(context, context->pool.frames.states, frame, &state) ||
	    (state & (MTECTL_FRAME_LIVE | MTECTL_FRAME_TAG)) !=
		    (MTECTL_FRAME_LIVE | context->tag) ||
	    !READ_ELEMENT(context, context->pool.tenants, frame, &page.tenant))
		return false;
	if (context->address < start)
		return conclude(context, CAUSE_BUFFER_UNDERFLOW, frame, &page);
	if (context->address + WIDEST_ACCESS > start + context->pool.frames.size)
		return conclude(context, CAUSE_BUFFER_OVERFLOW, frame, &page);
	/* The program has retagged a part of the frame. */
	return conclude(context, CAUSE_STALE_FRAME, frame, &page);
}

static bool blame_past(const struct context *context, uint64_t frame)
{
	uint64_t index = pool_history_index(frame, context->tag, context->pool.history_mask);
	struct pool_past page;

	return frame < context->pool.frames.count &&
	       READ_ELEMENT(context, context->pool.history, index, &page) &&
	       page.pointer == mtectl_with_tag(start_of(context, frame), context->tag) &&
	       conclude(context, CAUSE_STALE_FRAME, frame, &page);
}

/* The history has forgotten the pointer, or never knew it. */
static void blame_tag(const struct context *context, uint64_t frame)
{
	const struct pool_past unknown = {};
	bool is_frames_own = context->tag % 2 == frame % 2;

	if (!context->tag) {
		conclude(context, CAUSE_STRIPPED_TAG, frame, &unknown);
		return;
	}
	conclude(context, is_frames_own ? CAUSE_STALE_FRAME : CAUSE_UNKNOWN, frame, &unknown);
	context->result->uncertain = is_frames_own;
}

void diagnose_pool(const struct target *target, const struct mtectl_fault *fault,
		   struct diagnosis *diagnosis)
{
	struct context context = { .target = target,
				   .address = fault->address,
				   .tag = fault->pointer_tag,
				   .result = diagnosis };
	const struct mtectl_frames *frames = &context.pool.frames;
	uint64_t frame = 0, nearer, farther;

	if (fault->kind == MTECTL_FAULT_ASYNC || !find_pool(&context))
		return;
	/* A guard counts as a part of the frame beside it. */
	if (fault->address >= frames->base)
		frame = (fault->address - frames->base) / frames->size;
	if (frame >= frames->count)
		frame = frames->count - 1;
	nearer = fault->address < start_of(&context, frame) + frames->size / 2 ? frame - 1 :
										 frame + 1;
	farther = 2 * frame - nearer;

	/* Neighbours never share a tag with the frame, so only they can be mistaken for each other. */
	if (!blame_live(&context, frame) && !blame_past(&context, frame) &&
	    !blame_live(&context, nearer) && !blame_live(&context, farther) &&
	    !blame_past(&context, nearer) && !blame_past(&context, farther))
		blame_tag(&context, frame);
}
