// SPDX-License-Identifier: MIT
/*
 * The heap's address space. It lies in the empty middle of the process, and is
 * mapped only as needed: reserving it would count against RLIMIT_AS.
 */
#include "heap/region.h"
#include "heap/slot_map.h"

/* Less than a huge page, so that a sparse heap is not made resident in one go. */
#define BLOCKS_STEP (1UL << 20)
#define METADATA_STEP (64UL << 10)
/* An area is sparse while it is small, and huge pages would multiply its size. */
#define SPARSE_SIZE (32UL << 20)
#define CACHE_LINE 64
/* The limits are looked at again after so much has been mapped; the overcommit policy costs more. */
#define LIMITS_PERIOD (1UL << 20)
#define POLICY_PERIOD (64UL << 20)
/* vm.max_map_count is 65530 by default. Short holes get many mappings only under a limit. */
#define MANY_HOLES 8192
#define FEW_HOLES 48
#define LONG_HOLE (4UL << 20)

struct id_chunk {
	uint16_t holders; /* spans */
	bool unmapped;
};

/* Grows from a fixed anchor, up or down. */
struct area {
	uintptr_t anchor;
	size_t used, mapped, limit;
	bool downwards;
	enum os_memory kind;
};

static struct area spans, span_units, extents, extent_units, structs, states, stack_ids, depot;
/* A struct id_chunk for each METADATA_STEP of stack_ids. */
static struct area id_chunks;
static size_t unmapped_id_chunks;
/* Never mapped for long: for asking the kernel questions. */
static uintptr_t scratch;
static size_t mapped_since_limits = LIMITS_PERIOD, mapped_since_policy = POLICY_PERIOD;
static size_t extents_growth;
static bool commit_is_strict, locks_new_mappings;
bool region_limited;

/* @fresh has just been mapped, and is still unused. */
static void review_limits(uintptr_t fresh, size_t size)
{
	mapped_since_limits += size;
	mapped_since_policy += size;
	if (mapped_since_limits < LIMITS_PERIOD)
		return;
	mapped_since_limits = 0;
	if (mapped_since_policy >= POLICY_PERIOD) {
		mapped_since_policy = 0;
		commit_is_strict = os_commit_is_strict(scratch, heap.page_size);
	}
	locks_new_mappings = !os_discard(fresh, heap.page_size);
	region_limited = commit_is_strict || locks_new_mappings || os_has_mapping_rlimit();
}

static bool area_map(const struct area *area, uintptr_t start, size_t size)
{
	size_t offset = area->downwards ? area->anchor - start - size : start - area->anchor;

	if (!os_map(start, size, area->kind)) {
		/* A limit may have come since the last look. */
		mapped_since_limits = LIMITS_PERIOD;
		mapped_since_policy = POLICY_PERIOD;
		return false;
	}
	if (area != &extents && offset < SPARSE_SIZE)
		os_keep_pages_small(start, size);
	if (area == &extents)
		__atomic_fetch_add(&extents_growth, size, __ATOMIC_RELAXED);
	if (area->kind == OS_BLOCKS)
		review_limits(start, size);
	return true;
}

static bool area_map_to(struct area *area, size_t wanted)
{
	uintptr_t start = area->downwards ? area->anchor - wanted : area->anchor + area->mapped;

	if (!area_map(area, start, wanted - area->mapped))
		return false;
	area->mapped = wanted;
	return true;
}

/* Makes sure that @more bytes can be taken. */
static bool area_reserve(struct area *area, size_t more)
{
	size_t needed = area->used + more;

	if (more > area->limit - area->used)
		return false;
	if (needed <= area->mapped)
		return true;
	if (area->kind == OS_METADATA)
		return area_map_to(area, align_up(needed, METADATA_STEP));
	/* The first mapping is the one that finds out about limits. */
	if (!region_limited && spans.mapped && area_map_to(area, align_up(needed, BLOCKS_STEP)))
		return true;
	return area_map_to(area, needed);
}

static uintptr_t area_take(struct area *area, size_t size)
{
	area->used += size;
	return area->downwards ? area->anchor - area->used : area->anchor + area->used - size;
}

/* Takes from @area, and @shadow_size bytes from the metadata that mirrors it. */
static uintptr_t take(struct area *area, size_t size, struct area *shadow, size_t shadow_size)
{
	/*
	 * A mapped unit lies beyond the outermost blocks. An overflow runs into its tag 0, and the
	 * module knows a hole in the heap by the tagged mappings on both sides.
	 */
	size_t spare = area->kind == OS_BLOCKS ? HEAP_UNIT : 0;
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

uintptr_t region_take_unmapped_extent(size_t size)
{
	uintptr_t start = 0;
	size_t ahead;

	lock(LOCK_REGION);
	ahead = extents.mapped - extents.used;
	if (size >= ahead && size + HEAP_UNIT <= extents.limit - extents.used &&
	    area_reserve(&extent_units, units_size(size)) &&
	    area_map(&extents, heap.high + size, HEAP_UNIT)) {
		os_unmap(heap.high, ahead);
		area_take(&extent_units, units_size(size));
		start = area_take(&extents, size);
		extents.mapped = extents.used + HEAP_UNIT;
		heap.high = start + size;
	}
	unlock(LOCK_REGION);
	return start;
}

bool region_map(uintptr_t start, size_t size)
{
	bool mapped;

	lock(LOCK_REGION);
	mapped = area_map(start < heap.origin ? &spans : &extents, start, size);
	unlock(LOCK_REGION);
	return mapped;
}

bool region_grow_depot(size_t stacks)
{
	bool grown;

	lock(LOCK_REGION);
	grown = area_reserve(&depot, offsetof(struct heap_depot, stacks) +
					     stacks * sizeof(struct heap_stack));
	unlock(LOCK_REGION);
	return grown;
}

bool region_can_grow(size_t size)
{
	bool mapped;

	lock(LOCK_REGION);
	mapped = os_map(scratch, size, OS_BLOCKS);
	if (mapped)
		os_unmap(scratch, size);
	unlock(LOCK_REGION);
	return mapped;
}

bool region_locks_new_mappings(void)
{
	return locks_new_mappings;
}

/* Locked pages cannot be discarded, and no block is ever in the unit below the origin. */
bool region_is_all_locked(void)
{
	return locks_new_mappings || !os_discard(heap.origin - HEAP_UNIT, heap.page_size);
}

bool region_has_grown(void)
{
	return __atomic_load_n(&extents_growth, __ATOMIC_RELAXED) >= BLOCKS_STEP &&
	       __atomic_exchange_n(&extents_growth, 0, __ATOMIC_RELAXED);
}

bool region_may_add_hole(size_t holes, size_t size)
{
	return holes < (region_is_limited() || size >= LONG_HOLE ? MANY_HOLES : FEW_HOLES);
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

static size_t id_chunk_index(const uint16_t *state)
{
	return ((uintptr_t)stack_id_of(state) - stack_ids.anchor) / METADATA_STEP;
}

static bool map_id_chunks(size_t first, size_t last)
{
	struct id_chunk *chunks = (struct id_chunk *)id_chunks.anchor;

	if (!area_reserve(&id_chunks, (last + 1) * sizeof(*chunks)))
		return false;
	for (size_t i = first; i <= last; i++) {
		if (!chunks[i].unmapped)
			continue;
		if (!area_map(&stack_ids, stack_ids.anchor + i * METADATA_STEP, METADATA_STEP))
			return false;
		chunks[i].unmapped = false;
		unmapped_id_chunks--;
	}
	return true;
}

bool region_hold_stack_ids(const uint16_t *first_state, size_t count)
{
	size_t first = id_chunk_index(first_state), last = id_chunk_index(first_state + count - 1);
	bool mapped;

	lock(LOCK_REGION);
	mapped = map_id_chunks(first, last);
	for (size_t i = first; mapped && i <= last; i++)
		((struct id_chunk *)id_chunks.anchor)[i].holders++;
	unlock(LOCK_REGION);
	return mapped;
}

void region_release_stack_ids(const uint16_t *first_state, size_t count)
{
	size_t first = id_chunk_index(first_state), last = id_chunk_index(first_state + count - 1);
	struct id_chunk *chunks = (struct id_chunk *)id_chunks.anchor;

	lock(LOCK_REGION);
	for (size_t i = first; i <= last; i++) {
		/* A report on these slots would lack its stacks, which only a limit is worth. */
		if (--chunks[i].holders || !region_limited || unmapped_id_chunks >= MANY_HOLES)
			continue;
		chunks[i].unmapped = os_unmap(stack_ids.anchor + i * METADATA_STEP, METADATA_STEP);
		unmapped_id_chunks += chunks[i].unmapped;
	}
	unlock(LOCK_REGION);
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
	area_set(&depot, metadata + reach / 2, reach / 16, false, OS_METADATA);
	area_set(&id_chunks, depot.anchor + depot.limit, reach / 64, false, OS_METADATA);
	scratch = id_chunks.anchor + id_chunks.limit;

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
	heap.depot = (struct heap_depot *)depot.anchor;
	if (!region_grow_depot(0))
		return false;

	/* One unit stays empty, as a guard and for HEAP_TRAP_ADDRESS. */
	if (!region_take_span(HEAP_UNIT))
		return false;
	/* It also keeps small and large blocks in separate mappings, so that status can count each. */
	os_set_apart(heap.origin - HEAP_UNIT, HEAP_UNIT, true);
	return true;
}
