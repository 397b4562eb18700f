// SPDX-License-Identifier: GPL-2.0-or-later
/* The diagnoser's source for the tagging heap: its slots, large blocks and own errors. */
#include <mtectl/granule.h>
#include <unistd.h>

#include "attach/remote_heap.h"
#include "fault/objects.h"

#define ADDRESS_BITS 48
#define MAX_UNITS_SCANNED (1U << 22)
/* A tag that is at most this many reuses behind its slot's is taken for a freed block's. */
#define LIKELY_REUSES 4

struct context {
	const struct inquiry *inquiry;
	const struct target *target;
	const struct heap_control *heap;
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

/* Returns the id of the stack's parent, or 0. */
static uint32_t read_stack(const struct context *context, uint32_t id, struct trace *trace)
{
	uint64_t depot = (uint64_t)context->heap->depot;

	for (uint32_t way = 0; id && way < DEPOT_WAYS; way++) {
		struct heap_stack stack;
		uint16_t position;

		if (!READ_ELEMENT(context->target, depot + offsetof(struct heap_depot, positions),
				  depot_home(id) ^ way, &position) ||
		    !READ_ELEMENT(context->target, depot + offsetof(struct heap_depot, stacks),
				  position, &stack) ||
		    stack.id != id)
			continue;
		_Static_assert(STACK_DEPTH <= TRACE_DEPTH, "a trace holds a stack");
		for (size_t i = 0; i < STACK_DEPTH; i++)
			trace->frames[i] = stack.frames[i] & ((1ULL << ADDRESS_BITS) - 1);
		return stack.parent;
	}
	return 0;
}

/* Fills in @block and returns it. */
static const struct block *block_in(const struct context *context, const struct slot *slot,
				    struct block *block)
{
	uint32_t allocation = slot->stack;

	*block = (struct block){ .start = slot->start, .size = slot->size, .is_freed = slot->free };
	if (slot->free)
		allocation = read_stack(context, slot->stack, &block->freed);
	read_stack(context, allocation, &block->allocated);
	object_from_block(context->target, block);
	return block;
}

static bool blame_slot(const struct context *context, enum cause cause, const struct slot *slot)
{
	struct block block;

	return blame(context->inquiry, cause, block_in(context, slot, &block));
}

static bool read_unit(const struct context *context, uint64_t address, struct heap_unit *unit)
{
	return address >= context->heap->low && address < context->heap->high &&
	       READ_ELEMENT(context->target, context->heap->units, address >> HEAP_UNIT_SHIFT,
			    unit);
}

/* In a span's unused tail this gives the last slot, which then ends below @address. */
static bool read_slot(const struct context *context, uint64_t address, struct slot *slot)
{
	uint64_t index, state_address;
	struct heap_span span;
	struct heap_unit unit;
	uint32_t size;
	uint16_t state;

	if (!read_unit(context, address, &unit) || !unit.span ||
	    !READ(context->target, unit.span, &span) || !span.slot_size || !span.slot_count ||
	    address < span.start)
		return false;
	index = (address - span.start) / span.slot_size;
	if (index >= span.slot_count)
		index = span.slot_count - 1;
	state_address = (uint64_t)span.states + index * sizeof(state);
	if (!READ(context->target, state_address, &state))
		return false;
	size = slot_exact_size(state, address);
	if (span.sizes && !READ_ELEMENT(context->target, span.sizes, index, &size))
		return false;

	*slot = (struct slot){ .start = span.start + index * span.slot_size,
			       .state_address = state_address,
			       .size = size,
			       .tag = slot_tag(state),
			       .free = state & SLOT_FREE };
	slot->end = slot->start + span.slot_size;
	if (state & SLOT_TRACED)
		READ(context->target, state_address * 2 + context->heap->stack_id_bias,
		     &slot->stack);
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
	if (!READ(context->target, unit.extent, &extent) || address - extent.start >= extent.size ||
	    (extent.state != EXTENT_LIVE && extent.state != EXTENT_QUARANTINED))
		return false;
	*slot = (struct slot){ .start = extent.block,
			       .size = extent.block_size,
			       .stack = extent.stack,
			       .free = extent.state == EXTENT_QUARANTINED };
	return true;
}

/* Finds the block with @tag that was freed from @slot, reused since or not, if it is known. */
static bool find_freed(const struct context *context, const struct slot *slot, unsigned int tag,
		       struct block *block)
{
	uint64_t pointer = mtectl_with_tag(slot->start, tag);
	struct slot earlier = { .start = slot->start, .free = true };
	struct heap_past_block past;

	if (slot->tag == tag)
		return slot->free && block_in(context, slot, block);
	if (!READ_ELEMENT(context->target, context->heap->history,
			  history_index(slot->state_address, pointer), &past) ||
	    past.pointer != pointer)
		return false;
	earlier.size = past.size;
	earlier.stack = past.stack;
	return block_in(context, &earlier, block);
}

static bool blame_freed(const struct context *context, const struct slot *slot, unsigned int tag,
			enum cause cause)
{
	struct block block;

	return find_freed(context, slot, tag, &block) && blame(context->inquiry, cause, &block);
}

/* Small objects have the tags that their block's slot never has. Their block may have gone too. */
static bool blame_objects_in(const struct context *context, const struct slot *slot, bool may_guess)
{
	struct block block;

	if (slot->tag % 2 == context->inquiry->fault->pointer_tag % 2)
		return false;
	if (!slot->free &&
	    blame_small_object(context->inquiry, context->heap, slot->start, may_guess))
		return true;
	for (unsigned int tag = 2 - slot->tag % 2; may_guess && tag < 16; tag += 2) {
		if (find_freed(context, slot, tag, &block) && !block.start) {
			context->inquiry->result->uncertain = true;
			return blame(context->inquiry, CAUSE_USE_AFTER_FREE, &block);
		}
	}
	return false;
}

/* When the history has forgotten a block, the order in which a slot takes its tags is a hint. */
static void blame_earlier_tag(const struct context *context, const struct slot *slot,
			      unsigned int tag, enum cause cause)
{
	for (unsigned int reuses = 0; slot->tag && reuses < LIKELY_REUSES; reuses++) {
		tag = context->heap->next_tag[tag] % 16;
		if (tag == slot->tag) {
			context->inquiry->result->uncertain = true;
			blame(context->inquiry, cause, &(struct block){ .start = slot->start });
			return;
		}
	}
}

/* Looks at the slots just outside [@start, @end). */
static bool blame_slots_around(const struct context *context, uint64_t start, uint64_t end)
{
	const struct mtectl_fault *fault = context->inquiry->fault;
	const struct block *below = NULL, *above = NULL;
	struct block blocks[2];
	struct slot slot;

	if (read_slot(context, start - 1, &slot) && slot.tag == fault->pointer_tag)
		below = block_in(context, &slot, &blocks[0]);
	if (read_slot(context, end, &slot) && slot.tag == fault->pointer_tag &&
	    slot.start > fault->address)
		above = block_in(context, &slot, &blocks[1]);
	return blame_neighbours(context->inquiry, below, above);
}

/* There an overflow from the next slot is likelier than any guess about an object. */
static bool is_near_edge(const struct slot *slot, uint64_t address)
{
	return address - slot->start < sizeof(struct object_block) ||
	       slot->end - address <= MTECTL_GRANULE;
}

static void diagnose_access(const struct context *context, uint64_t address, unsigned int tag)
{
	struct block block;
	struct slot slot;
	bool inside = read_slot(context, address, &slot) && address < slot.end;

	if (!tag) {
		if (inside && !slot.free && address < slot.start + slot.size)
			blame_slot(context, CAUSE_STRIPPED_TAG, &slot);
		else if (read_large(context, address, &slot))
			blame_access(context->inquiry, block_in(context, &slot, &block));
		return;
	}
	if (!inside) {
		/* The address is between spans, and the next span starts at a unit's boundary. */
		blame_slots_around(context, address & -(uint64_t)MTECTL_GRANULE,
				   (address | (HEAP_UNIT - 1)) + 1);
		return;
	}

	if (slot.tag == tag) {
		blame_access(context->inquiry, block_in(context, &slot, &block));
		return;
	}
	if (blame_freed(context, &slot, tag, CAUSE_USE_AFTER_FREE) ||
	    blame_objects_in(context, &slot, false) ||
	    (is_near_edge(&slot, address) && blame_slots_around(context, slot.start, slot.end)) ||
	    blame_objects_in(context, &slot, true) ||
	    blame_slots_around(context, slot.start, slot.end))
		return;
	blame_earlier_tag(context, &slot, tag, CAUSE_USE_AFTER_FREE);
}

/* For a pointer that an adapter gave to the heap, which is diagnosed as if it had been used. */
static bool blame_object_pointer(const struct context *context, const struct slot *slot,
				 uint64_t pointer)
{
	struct mtectl_fault access = { .address = mtectl_address_of(pointer),
				       .pointer_tag = mtectl_tag_of(pointer) };
	struct inquiry inquiry = *context->inquiry;
	struct block block;

	inquiry.fault = &access;
	if (find_freed(context, slot, access.pointer_tag, &block) && block.object.kind.allocator[0])
		return blame(&inquiry, CAUSE_USE_AFTER_FREE, &block);
	return blame_objects_in(&(struct context){ &inquiry, context->target, context->heap }, slot,
				true);
}

static void diagnose_error(const struct context *context, const struct heap_error *error)
{
	uint64_t address = mtectl_address_of(error->pointer);
	unsigned int tag = mtectl_tag_of(error->pointer);
	struct diagnosis *result = context->inquiry->result;
	struct slot slot;

	result->found_by_heap = true;
	result->address = address;
	result->cause = CAUSE_INVALID_FREE;
	if (!read_slot(context, address, &slot) && !read_large(context, address, &slot))
		return;

	if (address != slot.start && blame_object_pointer(context, &slot, error->pointer))
		return;
	if (error->kind == HEAP_BAD_CANARY) {
		result->address = slot.start + slot.size;
		blame_slot(context, CAUSE_BUFFER_OVERFLOW, &slot);
	} else if (address != slot.start) {
		if (slot.tag == tag)
			blame_slot(context, CAUSE_INVALID_FREE, &slot);
	} else if (!tag && slot.tag && !slot.free) {
		blame_slot(context, CAUSE_STRIPPED_TAG, &slot);
	} else if (!blame_freed(context, &slot, tag, CAUSE_DOUBLE_FREE)) {
		blame_earlier_tag(context, &slot, tag, CAUSE_DOUBLE_FREE);
	}
}

/* The heap reports an error that it finds itself by a deliberate fault. NULL if this is not one. */
static const struct heap_error *find_error(const struct context *context)
{
	const struct mtectl_fault *fault = context->inquiry->fault;
	const struct mapping *code = maps_find(&context->target->maps, fault->pc);

	/* An asynchronous fault has no address, but is delivered inside the heap's code. */
	if (fault->kind == MTECTL_FAULT_ASYNC ?
		    !code || !is_heap_library(code->name) :
		    fault->address != HEAP_TRAP_ADDRESS(context->heap->origin))
		return NULL;
	for (size_t i = 0; i < HEAP_ERRORS; i++)
		if (context->heap->errors[i].thread_pointer == fault->thread_pointer)
			return &context->heap->errors[i];
	return NULL;
}

/* mtectl 0.1 did not mark its freed large blocks, but sealed exactly all but an extent's end pages. */
static bool is_sealed_by_first_heap(const struct inquiry *inquiry)
{
	const struct mapping *mapping = maps_find(&inquiry->target->maps, inquiry->fault->address);
	uint64_t page = getpagesize();

	return inquiry->fault->kind == MTECTL_FAULT_PAGE && mapping && !mapping->inode &&
	       mapping->start % HEAP_UNIT == page && mapping->end % HEAP_UNIT == HEAP_UNIT - page;
}

bool diagnose_heap(const struct inquiry *inquiry)
{
	const struct mtectl_fault *fault = inquiry->fault;
	struct remote_heap heap = {};
	struct context context = { inquiry, inquiry->target, &heap.control };
	const struct heap_error *error;

	if (remote_heap_find(inquiry->target, &heap))
		return false;
	/* The metadata of another version's heap cannot be read. */
	if (!heap.control.origin) {
		if (!heap.address && is_sealed_by_first_heap(inquiry))
			inquiry->result->cause = CAUSE_USE_AFTER_FREE;
		return true;
	}
	error = find_error(&context);
	if (error)
		diagnose_error(&context, error);
	else if (fault->kind != MTECTL_FAULT_ASYNC)
		diagnose_access(&context, fault->address, fault->pointer_tag);
	object_settle_cause(inquiry->result, error ? error->kind : HEAP_BAD_FREE);
	return true;
}
