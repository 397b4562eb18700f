// SPDX-License-Identifier: MIT
/*
 * Address space for large blocks. Extents are carved from one mapping, so any
 * number of blocks costs the process a handful of entries in its memory map.
 */
#include "heap/extent.h"
#include "heap/list.h"
#include "heap/region.h"

/* A hole costs a mapping, so only long runs of free space are unmapped. */
#define UNMAP_SIZE (32UL << 20)
#define EXACT_BINS 64
#define BINS (EXACT_BINS + 32)
#define FIT_ATTEMPTS 8

/* Indexed by EXTENT_FREE and EXTENT_UNMAPPED. */
static struct list bins[2][BINS];
static struct list spare_descriptors;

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

static void file(struct heap_extent *extent)
{
	mark_ends(extent, extent);
	list_prepend(&bins[extent->state][bin_for(extent->size)], &extent->link);
}

static void unfile(struct heap_extent *extent)
{
	list_remove(&bins[extent->state][bin_for(extent->size)], &extent->link);
	mark_ends(extent, NULL);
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

static void unmap_and_file(struct heap_extent *extent)
{
	if (os_unmap(extent->start, extent->size))
		merge(extent, EXTENT_UNMAPPED);
	file(extent);
}

/* @extent is readable, writable, zero and untagged. */
void extent_give(struct heap_extent *extent)
{
	mark_ends(extent, NULL);
	merge(extent, EXTENT_FREE);
	if (extent->size >= UNMAP_SIZE)
		unmap_and_file(extent);
	else
		file(extent);
}

void extent_unmap_free(void)
{
	size_t bin;

	for (bin = 0; bin < BINS; bin++) {
		struct heap_link *link, *next;

		for (link = bins[EXTENT_FREE][bin].first; link; link = next) {
			next = link->next;
			unfile(extent_of(link));
			unmap_and_file(extent_of(link));
		}
	}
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
	    (source->state == EXTENT_UNMAPPED && !os_map(source->start, size, OS_BLOCKS)))
		return false;
	absorb(extent, source, size);
	return true;
}

struct heap_extent *extent_take(size_t size)
{
	struct heap_extent *extent = new_descriptor();

	if (!extent)
		return NULL;
	*extent = (struct heap_extent){ .start = UINTPTR_MAX, .state = EXTENT_BUSY };
	if (!take_from(extent, find_fit(EXTENT_FREE, size), size) &&
	    !take_from(extent, find_fit(EXTENT_UNMAPPED, size), size)) {
		extent->start = region_take_extent(size);
		extent->size = size;
	}
	if (!extent->start) {
		list_prepend(&spare_descriptors, &extent->link);
		return NULL;
	}
	mark_ends(extent, extent);
	return extent;
}

/* Lengthens a live extent to @size, if what follows it is free. */
bool extent_grow(struct heap_extent *extent, size_t size)
{
	uintptr_t end = extent->start + extent->size;
	size_t more = size - extent->size;

	if (end == heap.high) {
		if (!region_take_extent(more))
			return false;
		extent->size = size;
	} else if (!take_from(extent,
			      neighbour(end, EXTENT_FREE) ?: neighbour(end, EXTENT_UNMAPPED),
			      more)) {
		return false;
	}
	if (unit_at(end - 1) != unit_at(extent->block))
		unit_at(end - 1)->extent = NULL;
	mark_ends(extent, extent);
	return true;
}
