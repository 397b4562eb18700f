// SPDX-License-Identifier: GPL-2.0-or-later
/* Finds the block that a faulting pointer belongs to, from the heap's metadata. */
#include <mtectl/granule.h>

#include "base/cleanup.h"
#include "fault/diagnose.h"

#define ADDRESS_BITS 48
/* A CPU may name any byte of an access, and one access is at most this long. */
#define WIDEST_ACCESS 64
#define MAX_UNITS_SCANNED (1U << 22)
#define CERTAIN_REUSES 4

#define READ(context, address, object) \
	target_read((context)->target, (uint64_t)(address), object, sizeof(*(object)))

struct context {
	const struct target *target;
	const struct heap_control *heap;
	struct diagnosis *result;
};

/* A slot of a span, with what is known of its present or last block. */
struct slot {
	uint64_t start, end;
	uint64_t state_address;
	uint64_t size;
	uint32_t stack;
	unsigned int tag;
	bool free;
};

const char *cause_name(uint32_t cause)
{
	static const char *const names[CAUSE_COUNT] = {
		[CAUSE_UNKNOWN] = "unknown",
		[CAUSE_USE_AFTER_FREE] = "use-after-free",
		[CAUSE_BUFFER_OVERFLOW] = "buffer-overflow",
		[CAUSE_BUFFER_UNDERFLOW] = "buffer-underflow",
		[CAUSE_DOUBLE_FREE] = "double-free",
		[CAUSE_INVALID_FREE] = "invalid-free",
		[CAUSE_STALE_FRAME] = "stale-frame",
		[CAUSE_STRIPPED_TAG] = "stripped-tag",
	};

	return names[cause < CAUSE_COUNT ? cause : CAUSE_UNKNOWN];
}

static uint64_t element(const void *array, uint64_t index, size_t size)
{
	return (uint64_t)array + index * size;
}

/* Returns the id of the stack's parent, or 0. */
static uint32_t read_stack(const struct context *context, uint32_t id, struct trace *trace)
{
	uint64_t depot = (uint64_t)context->heap->depot;

	for (uint32_t way = 0; id && way < DEPOT_WAYS; way++) {
		uint64_t cell = depot_home(id) ^ way;
		struct heap_stack stack;
		uint16_t position;

		if (!READ(context,
			  depot + offsetof(struct heap_depot, positions) + cell * sizeof(position),
			  &position) ||
		    !READ(context,
			  depot + offsetof(struct heap_depot, stacks) + position * sizeof(stack),
			  &stack) ||
		    stack.id != id)
			continue;
		_Static_assert(STACK_DEPTH <= TRACE_DEPTH, "a trace holds a stack");
		for (size_t i = 0; i < STACK_DEPTH; i++)
			trace->frames[i] = stack.frames[i] & ((1ULL << ADDRESS_BITS) - 1);
		return stack.parent;
	}
	return 0;
}

static bool conclude(const struct context *context, enum cause cause, const struct slot *block)
{
	struct diagnosis *result = context->result;
	uint32_t allocation = block->stack;

	result->cause = cause;
	result->block = block->start;
	result->block_size = block->size;
	if (block->free)
		allocation = read_stack(context, block->stack, &result->freed);
	read_stack(context, allocation, &result->allocated);
	return true;
}

static bool read_unit(const struct context *context, uint64_t address, struct heap_unit *unit)
{
	return address >= context->heap->low && address < context->heap->high &&
	       READ(context,
		    element(context->heap->units, address >> HEAP_UNIT_SHIFT, sizeof(*unit)), unit);
}

/* In a span's unused tail this gives the last slot, which then ends below @address. */
static bool read_slot(const struct context *context, uint64_t address, struct slot *slot)
{
	uint64_t index, state_address;
	struct heap_span span;
	struct heap_unit unit;
	uint32_t size;
	uint16_t state;

	if (!read_unit(context, address, &unit) || !unit.span || !READ(context, unit.span, &span) ||
	    !span.slot_size || !span.slot_count || address < span.start)
		return false;
	index = (address - span.start) / span.slot_size;
	if (index >= span.slot_count)
		index = span.slot_count - 1;
	state_address = element(span.states, index, sizeof(state));
	if (!READ(context, state_address, &state))
		return false;
	size = slot_exact_size(state, address);
	if (span.sizes && !READ(context, element(span.sizes, index, sizeof(size)), &size))
		return false;

	*slot = (struct slot){ .start = span.start + index * span.slot_size,
			       .state_address = state_address,
			       .size = size,
			       .tag = slot_tag(state),
			       .free = state & SLOT_FREE };
	slot->end = slot->start + span.slot_size;
	if (state & SLOT_TRACED)
		READ(context, state_address * 2 + context->heap->stack_id_bias, &slot->stack);
	return true;
}

/* The large block whose extent holds @address, as a slot with tag 0. */
static bool read_large(const struct context *context, uint64_t address, struct slot *slot)
{
	struct heap_extent extent;
	struct heap_unit unit = {};
	uint64_t at = address;

	for (unsigned int i = 0; !unit.extent; i++, at -= HEAP_UNIT)
		if (i == MAX_UNITS_SCANNED || at < context->heap->origin ||
		    !read_unit(context, at, &unit))
			return false;
	if (!READ(context, unit.extent, &extent) || address - extent.start >= extent.size ||
	    (extent.state != EXTENT_LIVE && extent.state != EXTENT_QUARANTINED))
		return false;
	*slot = (struct slot){ .start = extent.block,
			       .size = extent.block_size,
			       .stack = extent.stack,
			       .free = extent.state == EXTENT_QUARANTINED };
	return true;
}

/* Whether @tag belongs to a block that was freed from @slot, reused since or not. */
static bool blame_freed(const struct context *context, const struct slot *slot, unsigned int tag,
			enum cause cause)
{
	uint64_t pointer = mtectl_with_tag(slot->start, tag);
	struct heap_past_block past;

	if (slot->tag == tag)
		return slot->free && conclude(context, cause, slot);
	if (READ(context,
		 element(context->heap->history, history_index(slot->state_address, pointer),
			 sizeof(past)),
		 &past) &&
	    past.pointer == pointer)
		return conclude(context, cause,
				&(struct slot){ .start = slot->start,
						.size = past.size,
						.stack = past.stack,
						.free = true });
	return false;
}

/* Without a history there is only the order in which a slot takes its tags. */
static bool blame_earlier_tag(const struct context *context, const struct slot *slot,
			      unsigned int tag, enum cause cause)
{
	for (unsigned int reuses = 0; slot->tag && reuses < CERTAIN_REUSES; reuses++) {
		tag = context->heap->next_tag[tag] % 16;
		if (tag == slot->tag) {
			context->result->uncertain = true;
			return conclude(context, cause, &(struct slot){ .start = slot->start });
		}
	}
	return false;
}

static bool blame_bounds(const struct context *context, const struct slot *block, uint64_t address)
{
	if (block->free)
		return conclude(context, CAUSE_USE_AFTER_FREE, block);
	if (address < block->start)
		return conclude(context, CAUSE_BUFFER_UNDERFLOW, block);
	return address + WIDEST_ACCESS > block->start + block->size &&
	       conclude(context, CAUSE_BUFFER_OVERFLOW, block);
}

static void note_rival(const struct context *context, const struct slot *block, uint64_t address)
{
	struct diagnosis other = {};

	if (blame_bounds(&(struct context){ context->target, context->heap, &other }, block,
			 address))
		context->result->rival =
			(struct candidate){ other.cause, other.block, other.block_size,
					    other.allocated, other.freed };
}

/* Looks at the slots just outside [@start, @end). A live one wins, then the nearer. */
static bool blame_neighbour(const struct context *context, uint64_t start, uint64_t end,
			    uint64_t address, unsigned int tag)
{
	struct slot below, above;
	bool from_below = read_slot(context, start - 1, &below) && below.tag == tag;
	bool from_above =
		read_slot(context, end, &above) && above.tag == tag && above.start > address;

	if (from_below && from_above) {
		from_below = below.free != above.free ?
				     above.free :
				     address - (below.start + below.size) < above.start - address;
		note_rival(context, from_below ? &above : &below, address);
	}
	return (from_below || from_above) &&
	       blame_bounds(context, from_below ? &below : &above, address);
}

static void diagnose_access(const struct context *context, uint64_t address, unsigned int tag)
{
	uint64_t granule = address & -(uint64_t)MTECTL_GRANULE;
	struct slot slot;
	bool inside = read_slot(context, address, &slot) && address < slot.end;

	if (!tag) {
		if (inside && !slot.free && address < slot.start + slot.size)
			conclude(context, CAUSE_STRIPPED_TAG, &slot);
		else if (read_large(context, address, &slot))
			blame_bounds(context, &slot, address);
		return;
	}
	if (!inside) {
		/* Between spans. The next one starts at a unit. */
		blame_neighbour(context, granule, (address | (HEAP_UNIT - 1)) + 1, address, tag);
		return;
	}

	if (slot.tag == tag)
		blame_bounds(context, &slot, address);
	else if (!blame_freed(context, &slot, tag, CAUSE_USE_AFTER_FREE) &&
		 !blame_neighbour(context, slot.start, slot.end, address, tag))
		blame_earlier_tag(context, &slot, tag, CAUSE_USE_AFTER_FREE);
}

static void diagnose_error(const struct context *context, const struct heap_error *error)
{
	uint64_t address = mtectl_address_of(error->pointer);
	unsigned int tag = mtectl_tag_of(error->pointer);
	struct diagnosis *result = context->result;
	struct slot slot;

	result->found_by_heap = true;
	result->address = address;
	result->cause = CAUSE_INVALID_FREE;
	if (!read_slot(context, address, &slot) && !read_large(context, address, &slot))
		return;

	if (error->kind == HEAP_BAD_CANARY) {
		result->address = slot.start + slot.size;
		conclude(context, CAUSE_BUFFER_OVERFLOW, &slot);
	} else if (address != slot.start) {
		if (slot.tag == tag)
			conclude(context, CAUSE_INVALID_FREE, &slot);
	} else if (!tag && slot.tag && !slot.free) {
		conclude(context, CAUSE_STRIPPED_TAG, &slot);
	} else if (!blame_freed(context, &slot, tag, CAUSE_DOUBLE_FREE)) {
		blame_earlier_tag(context, &slot, tag, CAUSE_DOUBLE_FREE);
	}
}

void diagnose(const struct target *target, const struct heap_control *heap,
	      const struct mtectl_fault *fault, struct diagnosis *diagnosis)
{
	const struct mapping *code = maps_find(&target->maps, fault->pc);
	struct context context = { target, heap, diagnosis };
	bool has_address = fault->kind != MTECTL_FAULT_ASYNC;
	bool trapped = has_address ? fault->address == HEAP_TRAP_ADDRESS(heap->origin) :
				     code && is_heap_library(code->name);

	*diagnosis = (struct diagnosis){ .address = fault->address };
	for (size_t i = 0; trapped && i < HEAP_ERRORS; i++) {
		if (heap->errors[i].thread_pointer == fault->thread_pointer) {
			diagnose_error(&context, &heap->errors[i]);
			return;
		}
	}
	if (has_address)
		diagnose_access(&context, fault->address, fault->pointer_tag);
}
