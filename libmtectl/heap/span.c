// SPDX-License-Identifier: MIT
/* Makes spans, keeps the empty ones, and gives their memory back to the system. */
#include "heap/list.h"
#include "heap/region.h"
#include "heap/span.h"

/* Empty spans keep this much memory, and a share of what is in use. */
#define IDLE_FLOOR (512UL << 10)
#define IDLE_SHARE 32
/* They keep up to this much more in a program that has come back for what was given away. */
#define MISSED_MAX (32UL << 20)

/* Spans that still have their memory come first. */
static struct list pools[CLASSES];
static struct list idle_by_age;
static size_t idle_bytes, used_bytes, missed_bytes;

static void publish(struct heap_span *span)
{
	size_t offset;

	for (offset = 0; offset < span->size; offset += HEAP_UNIT)
		unit_at(span->start + offset)->span = span;

	if (span->size_class < EXACT_CLASSES) {
		struct heap_unit *unit = unit_at(span->start);

		unit->states = span->states;
		unit->slot_size = span->slot_size;
		unit->reciprocal = UINT32_MAX / span->slot_size + 1;
	}
}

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

static bool give_memory(struct heap_span *span)
{
	if (!span->start) {
		span->start = region_take_span(span->size);
		if (span->start)
			publish(span);
		return span->start;
	}
	if (span->unmapped)
		span->unmapped = !os_map(span->start, span->size, OS_BLOCKS);
	return !span->unmapped;
}

static bool is_idle(const struct heap_span *span)
{
	return span->age.prev || idle_by_age.first == &span->age;
}

static void stop_idling(struct heap_span *span)
{
	list_remove(&idle_by_age, &span->age);
	span->age.prev = NULL;
	idle_bytes -= span->size;
}

static void discard_idle(size_t keep)
{
	while (idle_bytes > keep) {
		struct heap_span *span = list_item(idle_by_age.first, struct heap_span, age);

		stop_idling(span);
		if (os_discard(span->start, span->size))
			span->prepared = 0;
		list_remove(&pools[span->size_class], &span->link);
		list_append(&pools[span->size_class], &span->link);
	}
}

static size_t idle_allowance(void)
{
	return IDLE_FLOOR + used_bytes / IDLE_SHARE;
}

/* What is kept beyond the allowance makes way for new memory, and so never raises the peak. */
static void make_way(size_t size)
{
	if (idle_bytes > idle_allowance() + size)
		discard_idle(idle_bytes - size);
}

struct heap_span *span_obtain(unsigned int size_class)
{
	struct list *pool = &pools[size_class];
	struct heap_span *span;

	lock(LOCK_SPANS);
	if (pool->first) {
		span = list_item(pool->first, struct heap_span, link);
		list_remove(pool, &span->link);
	} else {
		span = span_new(size_class);
	}
	if (span && is_idle(span)) {
		stop_idling(span);
	} else if (span) {
		if (span->start)
			missed_bytes = min_size(missed_bytes + span->size, MISSED_MAX);
		make_way(span->size);
	}

	if (span && give_memory(span)) {
		used_bytes += span->size;
	} else if (span) {
		list_append(pool, &span->link);
		span = NULL;
	}
	unlock(LOCK_SPANS);
	return span;
}

void span_retire(struct heap_span *span)
{
	lock(LOCK_SPANS);
	list_prepend(&pools[span->size_class], &span->link);
	list_append(&idle_by_age, &span->age);
	idle_bytes += span->size;
	used_bytes -= span->size;
	discard_idle(idle_allowance() + missed_bytes);
	unlock(LOCK_SPANS);
}

static void unmap_pool(struct list *pool)
{
	struct heap_link *link;

	for (link = pool->first; link; link = link->next) {
		struct heap_span *span = list_item(link, struct heap_span, link);

		if (!span->start || span->unmapped)
			continue;
		span->unmapped = os_unmap(span->start, span->size);
		span->prepared = 0;
	}
}

/* Unmapping splits the heap's mapping, so it is for when address space has run out. */
void span_trim(bool unmap)
{
	unsigned int size_class;

	lock(LOCK_SPANS);
	discard_idle(0);
	missed_bytes = 0;
	for (size_class = 0; unmap && size_class < CLASSES; size_class++)
		unmap_pool(&pools[size_class]);
	unlock(LOCK_SPANS);
}

size_t span_idle_bytes(void)
{
	return __atomic_load_n(&idle_bytes, __ATOMIC_RELAXED);
}
