// SPDX-License-Identifier: MIT
#include "heap/extent.h"
#include "heap/large_block.h"
#include "heap/list.h"
#include "heap/quarantine.h"
#include "heap/trap.h"

/* A freed address stays unused for this many large allocations, within the limits. */
#define QUARANTINE_AGE 5
#define QUARANTINE_BLOCKS 64
#define QUARANTINE_SPACE (256UL << 20)
/* Quarantined blocks keep this much memory, and a share of what is in use. */
#define RESIDENT_FLOOR (7UL << 20)
#define RESIDENT_SHARE 32

static struct list quarantine;
static size_t quarantined_blocks, quarantined_space, quarantined_resident, sealed_blocks;
static uint64_t allocations;

static size_t resident_size(const struct heap_extent *extent)
{
	return extent->contents >= CONTENTS_DENSE ? extent->block_size : 0;
}

static void count_quarantined(const struct heap_extent *extent, size_t sign)
{
	quarantined_blocks += sign;
	quarantined_space += sign * extent->size;
	quarantined_resident += sign * resident_size(extent);
	sealed_blocks += sign * extent->sealed;
}

static struct heap_extent *quarantined(struct heap_link *link)
{
	return link ? list_item(link, struct heap_extent, link) : NULL;
}

static void leave_quarantine(struct heap_extent *extent)
{
	list_remove(&quarantine, &extent->link);
	count_quarantined(extent, -1);
	extent->state = EXTENT_BUSY;
	if (unit_at(extent->block) != unit_at(extent->start) &&
	    unit_at(extent->block) != unit_at(extent->start + extent->size - 1))
		unit_at(extent->block)->extent = NULL;
}

static void evict_oldest(void)
{
	struct heap_extent *extent = quarantined(quarantine.first);

	leave_quarantine(extent);
	if (trap_clear(extent, false))
		extent_give(extent);
}

static bool has_served_its_time(const struct heap_extent *extent)
{
	return allocations - extent->freed_at >= QUARANTINE_AGE;
}

static void shed(struct heap_extent *extent, uint32_t options)
{
	count_quarantined(extent, -1);
	trap_shed(extent, options);
	count_quarantined(extent, 1);
}

/* The newest block keeps its contents and tags in any case, and in audit mode a few more do. */
static void enforce_limits(uint32_t options, size_t live_bytes)
{
	size_t budget = RESIDENT_FLOOR + live_bytes / RESIDENT_SHARE;
	struct heap_extent *extent;

	if (options & HEAP_AUDIT)
		budget += QUARANTINE_AGE * AUDIT_TAGGED_SIZE;
	while (quarantined_blocks > QUARANTINE_BLOCKS ||
	       (quarantined_space > QUARANTINE_SPACE && quarantined_blocks > QUARANTINE_AGE + 1))
		evict_oldest();

	for (extent = quarantined(quarantine.first);
	     extent->link.next && quarantined_resident > budget;
	     extent = quarantined(extent->link.next))
		if (resident_size(extent))
			shed(extent, options);
}

void quarantine_add(struct heap_extent *extent, uint32_t options, size_t live_bytes)
{
	extent->freed_at = allocations;
	extent->state = EXTENT_QUARANTINED;
	list_append(&quarantine, &extent->link);
	count_quarantined(extent, 1);
	enforce_limits(options, live_bytes);
}

/* An extent that is a little too long still saves the page faults. */
struct heap_extent *quarantine_take(size_t size)
{
	struct heap_extent *extent;

	for (extent = quarantined(quarantine.first); extent && has_served_its_time(extent);
	     extent = quarantined(extent->link.next)) {
		if (extent->size >= size && extent->size - size <= size / 4) {
			leave_quarantine(extent);
			return extent;
		}
	}
	return NULL;
}

void quarantine_age(void)
{
	allocations++;
}

void quarantine_empty(void)
{
	while (quarantine.first)
		evict_oldest();
}

bool quarantine_has_sealed(void)
{
	return __atomic_load_n(&sealed_blocks, __ATOMIC_RELAXED);
}
