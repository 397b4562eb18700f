// SPDX-License-Identifier: MIT
/*
 * The heap's address space. It lies in the empty middle of the process, and is
 * mapped only as needed: reserving it would count against RLIMIT_AS.
 */
#include "heap/region.h"
#include "heap/slot_map.h"

/* Less than a huge page, so that a sparse heap is not made resident in one go. */
#define BLOCKS_STEP (1UL << 20)
#define METADATA_STEP (128UL << 10)
/* An area is sparse while it is small, and huge pages would multiply its size. */
#define SPARSE_SIZE (32UL << 20)
#define CACHE_LINE 64

/* Grows from a fixed anchor, up or down. */
struct area {
	uintptr_t anchor;
	size_t used, mapped, limit;
	bool downwards;
	enum os_memory kind;
};

static struct area spans, span_units, extents, extent_units, structs, states, stack_ids;

/* Makes sure that @more bytes can be taken. */
static bool area_reserve(struct area *area, size_t more)
{
	size_t step = area->kind == OS_BLOCKS ? BLOCKS_STEP : METADATA_STEP, wanted;
	uintptr_t start;

	if (more > area->limit - area->used)
		return false;
	if (area->used + more <= area->mapped)
		return true;

	wanted = align_up(area->used + more, step);
	start = area->downwards ? area->anchor - wanted : area->anchor + area->mapped;
	if (!os_map(start, wanted - area->mapped, area->kind))
		return false;
	if (area != &extents && area->mapped < SPARSE_SIZE)
		os_keep_pages_small(start, wanted - area->mapped);
	area->mapped = wanted;
	return true;
}

static uintptr_t area_take(struct area *area, size_t size)
{
	area->used += size;
	return area->downwards ? area->anchor - area->used : area->anchor + area->used - size;
}

/* Takes from @area, and @shadow_size bytes from the metadata that mirrors it. */
static uintptr_t take(struct area *area, size_t size, struct area *shadow, size_t shadow_size)
{
	/* Below the lowest span there is always a unit with tag 0 to run into. */
	size_t spare = area == &spans ? HEAP_UNIT : 0;
	uintptr_t start = 0;

	lock(LOCK_REGION);
	if (area_reserve(shadow, shadow_size) && area_reserve(area, size + spare)) {
		area_take(shadow, shadow_size);
		start = area_take(area, size);
		if (area->kind == OS_BLOCKS) {
			heap.high = extents.anchor + extents.used;
			heap.low = spans.anchor - spans.used;
		}
	}
	unlock(LOCK_REGION);
	return start;
}

static size_t units_size(size_t size)
{
	return size / HEAP_UNIT * sizeof(struct heap_unit);
}

uintptr_t region_take_span(size_t size)
{
	return take(&spans, size, &span_units, units_size(size));
}

uintptr_t region_take_extent(size_t size)
{
	return take(&extents, size, &extent_units, units_size(size));
}

void *region_take_struct(size_t size)
{
	return (void *)take(&structs, align_up(size, CACHE_LINE), &structs, 0);
}

uint16_t *region_take_states(size_t count)
{
	size_t size = align_up(count * sizeof(uint16_t), CACHE_LINE);

	return (uint16_t *)take(&states, size, &stack_ids, size * 2);
}

static void area_set(struct area *area, uintptr_t anchor, size_t limit, bool downwards,
		     enum os_memory kind)
{
	*area = (struct area){
		.anchor = anchor, .limit = limit, .downwards = downwards, .kind = kind
	};
}

/*
 * Uses the addresses from @floor to 1.25 times @floor. Runtimes that pick their
 * own addresses stay below 2^46, and the kernel puts executables at two thirds
 * of the address space.
 */
static bool lay_out(uintptr_t floor)
{
	size_t reach = floor / 16;
	uintptr_t origin = floor + reach + ((uint64_t)heap_random(floor) * HEAP_UNIT) % reach;
	uintptr_t metadata = origin + reach;

	area_set(&spans, origin, reach, true, OS_BLOCKS);
	area_set(&extents, origin, reach, false, OS_BLOCKS);
	area_set(&span_units, metadata + reach / 32, reach / 64, true, OS_METADATA);
	area_set(&extent_units, span_units.anchor, reach / 64, false, OS_METADATA);
	area_set(&structs, metadata + reach / 16, reach / 16, false, OS_METADATA);
	area_set(&states, metadata + reach / 8, reach / 8, false, OS_METADATA);
	area_set(&stack_ids, metadata + reach / 4, reach / 4, false, OS_METADATA);

	heap.origin = origin;
	heap.units = (struct heap_unit *)(span_units.anchor - units_size(origin));
	heap.stack_id_bias = stack_ids.anchor - states.anchor * 2;

	heap.history = region_take_struct(HISTORY_SIZE * sizeof(*heap.history));
	return heap.history && slot_map_publish(floor, origin - reach, origin - HEAP_UNIT);
}

bool region_start(void)
{
	uintptr_t floor = MTECTL_HEAP_FLOOR_MAX;

	/* Kernels have from 39 to 52 address bits. */
	while (!lay_out(floor)) {
		floor /= 2;
		if (floor < MTECTL_HEAP_FLOOR_MIN)
			return false;
	}
	heap.depot = region_take_struct(sizeof(*heap.depot));
	if (!heap.depot)
		return false;

	/* One unit stays empty, as a guard and for HEAP_TRAP_ADDRESS. */
	if (!region_take_span(HEAP_UNIT))
		return false;
	/* It also parts small blocks from large ones in the memory map, which the daemon sums up. */
	os_set_apart(heap.origin - HEAP_UNIT, HEAP_UNIT, true);
	return true;
}
