// SPDX-License-Identifier: MIT
/* Walks frame pointers without ever faulting, and keeps the stacks in the depot. */
#include "heap/lookup.h"
#include "heap/region.h"
#include "heap/stack.h"

#define PROBE_STEP 4096UL
/* A frame this far from the thread's stack, or from the first frame, is on another stack. */
#define STACK_REACH (64UL << 20)

static uint32_t stacks_stored, evictions;

/* glibc keeps the control block of every thread but the first at the top of its stack. */
static void open_window(struct stack_window *window)
{
	uintptr_t top = os_is_main_thread() ? heap.main_stack_top : thread_pointer();

	window->high = top - sizeof(struct frame_record);
	window->low = window->high;
	/* A stack from our heap has no guard page to end the search. */
	window->complete = heap_owns((void *)top);
}

/* A thread's own stack stays mapped while it lives, so each page is probed once. */
static bool on_own_stack(struct stack_window *window, uintptr_t frame)
{
	if (!window->high)
		open_window(window);
	if (frame >= window->high || window->high - frame > STACK_REACH)
		return false;

	while (frame < window->low && !window->complete) {
		uintptr_t page = (window->low - 1) & -PROBE_STEP;

		if (os_is_readable(page))
			window->low = page;
		else
			window->complete = true;
	}
	return frame >= window->low;
}

/* For a fiber or signal stack. A walk must stay inside one of our blocks, or it would fault. */
static uintptr_t foreign_stack_end(uintptr_t frame)
{
	uintptr_t address = mtectl_address_of(frame), end = address + STACK_REACH;
	struct block block;

	if (heap_owns((void *)frame))
		end = block_containing(address, &block) ? block.address + block.size : address;
	else if (address < heap.low && end > heap.low)
		end = heap.low;
	return mtectl_with_tag(end, mtectl_tag_of(frame)) - sizeof(struct frame_record);
}

/* Must find the same frames as stack_recognise(). */
static void walk(struct cache *cache, uintptr_t frame, struct heap_stack *stack)
{
	bool own = cache && on_own_stack(&cache->window, frame);
	uintptr_t high = own ? cache->window.high : foreign_stack_end(frame);
	unsigned int depth = 0;

	stack->id = stack->parent;
	while (depth < STACK_DEPTH) {
		struct frame_record found = *(const struct frame_record *)frame;

		stack->frames[depth++] = found.return_address;
		stack->id = stack_hash_step(stack->id, found.return_address);
		if (frame_record_is_last(found, frame, high))
			break;
		/* A foreign stack may be unmapped at any time, so nothing is remembered of it. */
		if (!own &&
		    (found.next % 8 || ((found.next + 8) / PROBE_STEP != frame / PROBE_STEP &&
					!os_is_readable(found.next + 4))))
			break;
		frame = found.next;
	}
	while (depth < STACK_DEPTH)
		stack->frames[depth++] = 0;
}

static void store(const struct heap_stack *stack)
{
	struct heap_depot *depot = heap.depot;
	int cell = depot_find(stack->id, 0);

	/* Positions are handed out in order, so that few stacks touch few pages. */
	if (cell < 0)
		cell = (int)(depot_home(stack->id) ^ evictions++ % DEPOT_WAYS);
	else if (region_grow_depot(stacks_stored + 1))
		depot->positions[cell] = stacks_stored++;
	else
		return;
	depot->stacks[depot->positions[cell]] = *stack;
	depot->ids[cell] = stack->id;
}

static NOINLINE uint32_t record(struct cache *cache, uintptr_t frame, uint32_t parent)
{
	struct heap_stack stack;

	stack.parent = parent;
	walk(cache, frame, &stack);
	if (!stack.id || depot_find(stack.id, stack.id) >= 0)
		return stack.id;

	lock(LOCK_DEPOT);
	if (depot_find(stack.id, stack.id) < 0)
		store(&stack);
	unlock(LOCK_DEPOT);
	return stack.id;
}

uint32_t stack_capture(struct cache *cache, uintptr_t frame, uint32_t parent)
{
	uint32_t id = parent;

	if (likely(cache) && stack_recognise(cache, frame, &id))
		return id;
	return record(cache, frame, parent);
}

uintptr_t stack_readable_end(struct cache *cache, uintptr_t frame)
{
	if (cache && on_own_stack(&cache->window, frame))
		return cache->window.high;
	return (frame | (PROBE_STEP - 1)) - sizeof(struct frame_record);
}
