// SPDX-License-Identifier: MIT
/*
 * Address space for large blocks. Extents are carved from one mapping, so any
 * number of blocks costs the process a handful of entries in its memory map.
 */
#include "heap/extent.h"
#include "heap/list.h"
#include "heap/region.h"

/* So much free space stays mapped, without a memory limit and with one. */
#define FREE_ALLOWANCE (2UL << 20)
#define LIMITED_FREE_ALLOWANCE (512UL << 10)
/* A run of this size is unmapped even where a use after free is to be survived. */
#define ALWAYS_UNMAPPED (32UL << 20)
#define EXACT_BINS 64
#define BINS (EXACT_BINS + 32)
#define FIT_ATTEMPTS 8

/* Indexed by EXTENT_FREE and EXTENT_UNMAPPED. */
static struct list bins[2][BINS];
static struct {
	size_t extents, bytes;
} filed[2];
static struct list spare_descriptors;

/* A bin for each number of units up to EXACT_BINS, and then one for each doubling. */
static size_t bin_for(size_t size)
{
	size_t units = size / HEAP_UNIT;

	return units < EXACT_BINS ? units :
				    min_size(EXACT_BINS + 57 - __builtin_clzl(units), BINS - 1);
}

static struct heap_extent *extent_of(struct heap_link *link)
{
	return list_item(link, struct heap_extent, link);
}

static struct heap_extent *new_descriptor(void)
{
	struct heap_link *link = spare_descriptors.first;

	if (!link)
		return region_take_struct(sizeof(struct heap_extent));
	list_remove(&spare_descriptors, link);
	return extent_of(link);
}

static void mark_ends(const struct heap_extent *extent, struct heap_extent *value)
{
	unit_at(extent->start)->extent = value;
	unit_at(extent->start + extent->size - 1)->extent = value;
}

/* Puts a free or unmapped extent in its bin, where it can be found and merged. */
static void file(struct heap_extent *extent)
{
	filed[extent->state].extents++;
	filed[extent->state].bytes += extent->size;
	mark_ends(extent, extent);
	list_prepend(&bins[extent->state][bin_for(extent->size)], &extent->link);
}

static void unfile(struct heap_extent *extent)
{
	list_remove(&bins[extent->state][bin_for(extent->size)], &extent->link);
	mark_ends(extent, NULL);
	filed[extent->state].extents--;
	filed[extent->state].bytes -= extent->size;
}

static struct heap_extent *neighbour(uintptr_t address, enum heap_extent_state state)
{
	struct heap_extent *extent = address < heap.high ? unit_at(address)->extent : NULL;

	return extent && extent->state == state ? extent : NULL;
}

/* Moves the first @size bytes of the filed @source to the adjacent, unmarked @extent. */
static void absorb(struct heap_extent *extent, struct heap_extent *source, size_t size)
{
	unfile(source);
	extent->start = min_size(extent->start, source->start);
	extent->size += size;
	source->start += size;
	source->size -= size;
	if (source->size)
		file(source);
	else
		list_prepend(&spare_descriptors, &source->link);
}

static void merge(struct heap_extent *extent, enum heap_extent_state state)
{
	struct heap_extent *before = neighbour(extent->start - 1, state);
	struct heap_extent *after = neighbour(extent->start + extent->size, state);

	if (before)
		absorb(extent, before, before->size);
	if (after)
		absorb(extent, after, after->size);
	extent->state = state;
}

static bool may_be_hole(const struct heap_extent *extent)
{
	if (!region_may_unmap() && extent->size < ALWAYS_UNMAPPED)
		return false;
	return neighbour(extent->start - 1, EXTENT_UNMAPPED) ||
	       neighbour(extent->start + extent->size, EXTENT_UNMAPPED) ||
	       region_may_add_hole(filed[EXTENT_UNMAPPED].extents, extent->size);
}

/* @extent is filed as free. */
static bool unmap(struct heap_extent *extent)
{
	if (!os_unmap(extent->start, extent->size))
		return false;
	unfile(extent);
	merge(extent, EXTENT_UNMAPPED);
	file(extent);
	return true;
}

/* The longest runs go first, because they give back most for their mapping. */
static void unmap_free(size_t keep, bool at_any_cost)
{
	for (size_t bin = BINS; bin && filed[EXTENT_FREE].bytes > keep;) {
		struct heap_link *link = bins[EXTENT_FREE][bin - 1].first;

		if (!link)
			bin--;
		else if (!(at_any_cost || may_be_hole(extent_of(link))) || !unmap(extent_of(link)))
			break;
	}
}

void extent_give(struct heap_extent *extent)
{
	if (extent->unmapped && !may_be_hole(extent))
		extent->unmapped = !region_map(extent->start, extent->size);
	mark_ends(extent, NULL);
	merge(extent, extent->unmapped ? EXTENT_UNMAPPED : EXTENT_FREE);
	file(extent);
	unmap_free(region_is_limited() ? LIMITED_FREE_ALLOWANCE : FREE_ALLOWANCE, false);
}

void extent_unmap_free(void)
{
	unmap_free(0, region_may_add_hole(filed[EXTENT_UNMAPPED].extents, ALWAYS_UNMAPPED));
}

static struct heap_extent *find_fit(enum heap_extent_state state, size_t size)
{
	size_t bin;

	for (bin = bin_for(size); bin < BINS; bin++) {
		struct heap_link *link = bins[state][bin].first;
		unsigned int attempts;

		for (attempts = 0; link && attempts < FIT_ATTEMPTS; attempts++, link = link->next)
			if (extent_of(link)->size >= size)
				return extent_of(link);
	}
	return NULL;
}

static bool take_from(struct heap_extent *extent, struct heap_extent *source, size_t size)
{
	if (!source || source->size < size ||
	    (source->state == EXTENT_UNMAPPED && !region_map(source->start, size)))
		return false;
	absorb(extent, source, size);
	return true;
}

/* Gives @extent its addresses, from a free run if there is one. */
static void place(struct heap_extent *extent, size_t size)
{
	struct heap_extent *hole;

	if (!extent->unmapped && take_from(extent, find_fit(EXTENT_FREE, size), size))
		return;
	hole = find_fit(EXTENT_UNMAPPED, size);
	if (hole && extent->unmapped) {
		absorb(extent, hole, size);
	} else if (!take_from(extent, hole, size)) {
		extent->start = extent->unmapped ? region_take_unmapped_extent(size) :
						   region_take_extent(size);
		extent->size = size;
	}
}

static struct heap_extent *take(size_t size, bool unmapped)
{
	struct heap_extent *extent = new_descriptor();

	if (!extent)
		return NULL;
	*extent = (struct heap_extent){ .start = UINTPTR_MAX,
					.state = EXTENT_BUSY,
					.unmapped = unmapped };
	place(extent, size);
	if (!extent->start) {
		list_prepend(&spare_descriptors, &extent->link);
		return NULL;
	}
	mark_ends(extent, extent);
	return extent;
}

struct heap_extent *extent_take(size_t size)
{
	return take(size, false);
}

struct heap_extent *extent_take_unmapped(size_t size)
{
	return take(size, true);
}

bool extent_grow(struct heap_extent *extent, size_t size)
{
	uintptr_t end = extent->start + extent->size;
	size_t more = size - extent->size;

	if (end == heap.high) {
		if (!region_take_extent(more))
			return false;
		extent->size = size;
	} else if (!take_from(extent, neighbour(end, EXTENT_FREE), more) &&
		   !take_from(extent, neighbour(end, EXTENT_UNMAPPED), more)) {
		return false;
	}
	if (unit_at(end - 1) != unit_at(extent->block))
		unit_at(end - 1)->extent = NULL;
	mark_ends(extent, extent);
	return true;
}
