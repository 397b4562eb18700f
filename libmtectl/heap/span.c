// SPDX-License-Identifier: MIT
/*
 * Makes spans, keeps the empty ones, and gives their memory back to the system. An empty span is
 * idle at first, then discarded, and at last unmapped; see enum heap_span_memory.
 */
#include "heap/list.h"
#include "heap/region.h"
#include "heap/span.h"

/* Idle spans keep this much memory, and a share of what is in use. */
#define IDLE_FLOOR (512UL << 10)
#define IDLE_SHARE 32
/* They keep up to this much more in a program that has come back for what was given away. */
#define MISSED_MAX (32UL << 20)
#define LIMITED_MISSED_MAX (2UL << 20)
/* Without a memory limit, this much and a share as above stays mapped after it was discarded. */
#define DISCARDED_FLOOR (2UL << 20)

/* Spans, oldest first. */
struct span_queue {
	struct list by_age;
	size_t bytes;
};

/* The empty spans of each class. Among the mapped ones, the idle come first. */
static struct list mapped_pools[CLASSES], unmapped_pools[CLASSES];
static struct span_queue idle, discarded;
static size_t used_bytes, missed_bytes;
/* Runs of unmapped spans, and spans with is_island: the kernel may never merge those again. */
static size_t holes, islands;

void span_update_fast_paths(struct heap_span *span)
{
	bool open = !span->advice && !span->remapped_pages;

	span->fast_count = open ? span->slot_count : 0;
	if (span->size_class < EXACT_CLASSES)
		unit_at(span->start)->reciprocal = open ? UINT32_MAX / span->slot_size + 1 : 0;
}

static void publish(struct heap_span *span)
{
	size_t offset;

	for (offset = 0; offset < span->size; offset += HEAP_UNIT)
		unit_at(span->start + offset)->span = span;
	if (span->size_class < EXACT_CLASSES) {
		unit_at(span->start)->states = span->states;
		unit_at(span->start)->slot_size = span->slot_size;
	}
	span_update_fast_paths(span);
}

/* It has no address yet. */
static struct heap_span *span_new(unsigned int size_class)
{
	size_t slot_size = class_size(size_class);
	size_t size = class_span_size(size_class), count = class_slot_count(size_class);
	/* A state past the last slot lets the fast free reject the span's tail. */
	size_t state_count = count + (count * slot_size < size), words, sizes, i;
	struct heap_span *span;

	words = (count + 63) / 64;
	sizes = size_class < EXACT_CLASSES ? 0 : count;

	span = region_take_struct(sizeof(*span) + words * 8 + sizes * sizeof(uint32_t));
	if (!span)
		return NULL;
	span->states = region_take_states(state_count);
	if (!span->states)
		return NULL;
	span->sizes = sizes ? (uint32_t *)&span->free_slots[words] : NULL;
	span->size = size;
	span->slot_size = slot_size;
	span->slot_count = count;
	span->free_count = count;
	span->size_class = size_class;
	for (i = 0; i < state_count; i++)
		span->states[i] = SLOT_FREE;
	for (i = 0; i < words; i++)
		span->free_slots[i] = ~0ULL >> (64 - min_size(count - i * 64, 64));
	return span;
}

static struct heap_span *span_of(struct heap_link *link)
{
	return list_item(link, struct heap_span, link);
}

static struct heap_span *oldest(const struct span_queue *queue)
{
	return list_item(queue->by_age.first, struct heap_span, age);
}

static struct heap_span *span_below(const struct heap_span *span)
{
	return span->start > heap.low ? unit_at(span->start - 1)->span : NULL;
}

static struct heap_span *span_above(const struct heap_span *span)
{
	return unit_at(span->start + span->size)->span;
}

static bool is_unmapped(const struct heap_span *span)
{
	return span && span->memory == SPAN_UNMAPPED;
}

static bool is_absent(const struct heap_span *span)
{
	return span && (span->memory == SPAN_DISCARDED || span->memory == SPAN_KEPT);
}

static struct list *pool_for(const struct heap_span *span)
{
	if (span->memory == SPAN_IN_USE)
		return NULL;
	return &(is_unmapped(span) ? unmapped_pools : mapped_pools)[span->size_class];
}

static struct span_queue *queue_for(const struct heap_span *span)
{
	if (span->memory == SPAN_IDLE)
		return &idle;
	return span->memory == SPAN_DISCARDED ? &discarded : NULL;
}

/* Moves @span between the pools and queues. */
static void set_memory(struct heap_span *span, enum heap_span_memory memory)
{
	struct span_queue *queue = queue_for(span);

	if (span->memory == SPAN_IN_USE)
		used_bytes -= span->size;
	else
		list_remove(pool_for(span), &span->link);
	if (queue) {
		list_remove(&queue->by_age, &span->age);
		queue->bytes -= span->size;
	}

	span->memory = memory;
	queue = queue_for(span);
	if (memory == SPAN_IN_USE)
		used_bytes += span->size;
	else if (memory == SPAN_IDLE)
		list_prepend(pool_for(span), &span->link);
	else
		list_append(pool_for(span), &span->link);
	if (queue) {
		list_append(&queue->by_age, &span->age);
		queue->bytes += span->size;
	}
}

/* Adjacent spans, from @low up to and including @high. */
struct run {
	struct heap_span *low, *high;
};

static size_t run_size(struct run run)
{
	return run.high->start + run.high->size - run.low->start;
}

/* 0, 1 or 2. */
static size_t holes_beside(struct run run)
{
	return is_unmapped(span_below(run.low)) + is_unmapped(span_above(run.high));
}

/*
 * A page of each hole stays mapped beside a mapped span. An access just outside a block then makes a
 * tag fault, which can be let through, as PCRE2's JIT needs. With 64K pages there is no room for it.
 */
static size_t margin(void)
{
	return heap.page_size < HEAP_UNIT / 2 ? heap.page_size : 0;
}

/* These two give the pages that are unmapped, or mapped again, with @run. */
static uintptr_t hole_start(struct run run)
{
	return run.low->start + (is_unmapped(span_below(run.low)) ? -margin() : margin());
}

static size_t hole_size(struct run run)
{
	uintptr_t end = run.high->start + run.high->size;

	return end + (is_unmapped(span_above(run.high)) ? margin() : -margin()) - hole_start(run);
}

/* For a run that has just been unmapped, or mapped again. */
static void set_run_memory(struct run run, enum heap_span_memory memory)
{
	for (struct heap_span *span = run.low;; span = span_above(span)) {
		islands -= span->is_island;
		span->is_island = false;
		span->prepared = 0;
		if (span->holds_stack_ids)
			region_release_stack_ids(span->states, span->slot_count);
		span->holds_stack_ids = false;
		set_memory(span, memory);
		if (span == run.high)
			break;
	}
}

/* Unmaps the empty @span, and the absent ones beside it. */
static bool unmap(struct heap_span *span)
{
	struct run run = { span, span };

	while (is_absent(span_below(run.low)))
		run.low = span_below(run.low);
	while (is_absent(span_above(run.high)))
		run.high = span_above(run.high);
	if (!holes_beside(run) && !region_may_add_hole(holes + islands, run_size(run)))
		return false;
	if (!os_unmap(hole_start(run), hole_size(run)))
		return false;
	holes += 1 - holes_beside(run);
	set_run_memory(run, SPAN_UNMAPPED);
	return true;
}

/* If a mapping of its own is too much, the span brings the rest of its hole back with it. */
static bool map(struct heap_span *span)
{
	struct run run = { span, span };

	if (holes_beside(run) == 2 && !region_may_add_hole(holes + islands, 0))
		while (is_unmapped(span_above(run.high)))
			run.high = span_above(run.high);
	if (!region_map(hole_start(run), hole_size(run)))
		return false;
	holes += holes_beside(run) - 1;
	set_run_memory(run, SPAN_KEPT);
	span->is_island = holes_beside(run) == 2;
	islands += span->is_island;
	return true;
}

static void release_idle(size_t keep)
{
	while (idle.bytes > keep) {
		struct heap_span *span = oldest(&idle);

		if (region_is_limited() && unmap(span))
			continue;
		if (os_discard(span->start, span->size))
			span->prepared = 0;
		else if (unmap(span)) /* It is locked. */
			continue;
		set_memory(span, SPAN_DISCARDED);
	}
}

static void release_discarded(size_t keep)
{
	if (!margin() && !region_is_limited())
		return;
	while (discarded.bytes > keep && region_may_unmap())
		if (!unmap(oldest(&discarded)))
			set_memory(oldest(&discarded), SPAN_KEPT);
}

static size_t idle_allowance(void)
{
	return IDLE_FLOOR + (region_is_limited() ? 0 : used_bytes / IDLE_SHARE);
}

/* What is kept beyond the allowance makes way for new memory, and so never raises the peak. */
static void make_way(size_t size)
{
	if (idle.bytes > idle_allowance() + size)
		release_idle(idle.bytes - size);
}

static bool give_address(struct heap_span *span)
{
	span->start = region_take_span(span->size);
	if (!span->start)
		return false;
	set_memory(span, SPAN_KEPT);
	publish(span);
	return true;
}

static struct heap_span *obtain_absent(unsigned int size_class)
{
	struct list *unmapped = &unmapped_pools[size_class];
	size_t size = class_span_size(size_class);
	struct heap_span *span;

	make_way(size);
	if (!mapped_pools[size_class].first && !unmapped->first) {
		span = span_new(size_class);
		if (!span)
			return NULL;
		list_append(unmapped, &span->link);
	}
	span = span_of(mapped_pools[size_class].first ?: unmapped->first);
	if (span->start)
		missed_bytes = min_size(missed_bytes + size,
					region_is_limited() ? LIMITED_MISSED_MAX : MISSED_MAX);
	if (is_unmapped(span) && !(span->start ? map(span) : give_address(span)))
		return NULL;
	if (!span->holds_stack_ids)
		span->holds_stack_ids = region_hold_stack_ids(span->states, span->slot_count);
	return span->holds_stack_ids ? span : NULL;
}

struct heap_span *span_obtain(unsigned int size_class, bool only_prepared)
{
	struct heap_link *first;
	struct heap_span *span = NULL;

	lock(LOCK_SPANS);
	first = mapped_pools[size_class].first;
	if (first && span_of(first)->memory == SPAN_IDLE &&
	    (span_of(first)->prepared || !only_prepared))
		span = span_of(first);
	else if (!only_prepared)
		span = obtain_absent(size_class);
	if (span)
		set_memory(span, SPAN_IN_USE);
	unlock(LOCK_SPANS);
	return span;
}

void span_retire(struct heap_span *span)
{
	lock(LOCK_SPANS);
	set_memory(span, SPAN_IDLE);
	if (idle.bytes > idle_allowance() + missed_bytes) {
		release_idle(idle_allowance() + missed_bytes);
		release_discarded(region_is_limited() ? 0 : DISCARDED_FLOOR + idle_allowance());
	}
	unlock(LOCK_SPANS);
}

/* Goes by address, because unmap() takes several spans off their lists at once. */
static void unmap_absent(void)
{
	for (uintptr_t address = heap.low; address < heap.origin; address += HEAP_UNIT)
		if (is_absent(unit_at(address)->span) && !unmap(unit_at(address)->span))
			break;
}

void span_trim(bool unmap_all)
{
	bool has_mapped = false;

	lock(LOCK_SPANS);
	release_idle(0);
	release_discarded(0);
	missed_bytes = 0;
	for (unsigned int size_class = 0; unmap_all && size_class < CLASSES; size_class++)
		has_mapped |= !!mapped_pools[size_class].first;
	if (has_mapped)
		unmap_absent();
	unlock(LOCK_SPANS);
}

void span_fill_holes(void)
{
	if (!__atomic_load_n(&holes, __ATOMIC_RELAXED) || region_may_unmap())
		return;
	lock(LOCK_SPANS);
	for (uintptr_t address = heap.origin - HEAP_UNIT; address >= heap.low; address -= HEAP_UNIT)
		if (is_unmapped(unit_at(address)->span) && !map(unit_at(address)->span))
			break;
	unlock(LOCK_SPANS);
}

size_t span_idle_bytes(void)
{
	return __atomic_load_n(&idle.bytes, __ATOMIC_RELAXED);
}
