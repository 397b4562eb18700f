// SPDX-License-Identifier: GPL-2.0-only
/*
 * Reads the slot map that uapi/mtectl.h specifies, and the metadata that it leads
 * to. The process can write anything there, at any time. So each value is read
 * once, and is used only as an address in the process or to be compared.
 */
#include <linux/highmem.h>
#include <linux/log2.h>
#include <linux/mm.h>
#include <linux/sched.h>
#include <asm/mte.h>

#include "slot_map.h"

/*
 * Unlike copy_from_user(), this takes no tag fault, and can read a PROT_NONE page.
 * access_process_vm() would take mmap_lock for writing at an unmapped address, and
 * so wait for every reader. The heap's values are aligned, and lie in one page.
 */
static bool read_own(u64 address, void *to, int size)
{
	struct page *page;

	if (offset_in_page(address) + size > PAGE_SIZE ||
	    get_user_pages_unlocked(address, 1, &page, FOLL_FORCE) != 1)
		return false;
	memcpy_from_page(to, page, offset_in_page(address), size);
	put_page(page);
	return true;
}

#define read_value(address, to) read_own(address, to, sizeof(*(to)))

static bool read_map(unsigned long floor, struct mtectl_slot_map *map)
{
	if (floor < MTECTL_HEAP_FLOOR_MIN || floor > MTECTL_HEAP_FLOOR_MAX)
		return false;
	if (!read_value(MTECTL_SLOT_MAP_ADDRESS(floor), map) || map->magic != MTECTL_SLOT_MAP_MAGIC)
		return false;
	return floor <= map->low && map->low < map->high &&
	       map->high <= MTECTL_SLOT_MAP_ADDRESS(floor) && map->unit_shift < BITS_PER_LONG &&
	       map->state_tag_shift < BITS_PER_TYPE(u16);
}

/* Returns false unless @address, which has no tag, is where a heap keeps its small blocks. */
bool slot_map_read(unsigned long address, struct mtectl_slot_map *map)
{
	return address && read_map(rounddown_pow_of_two(address), map) && address >= map->low &&
	       address < map->high;
}

bool slot_map_read_any(struct mtectl_slot_map *map)
{
	unsigned long floor;

	for (floor = MTECTL_HEAP_FLOOR_MAX; floor >= MTECTL_HEAP_FLOOR_MIN; floor /= 2)
		if (read_map(floor, map))
			return true;
	return false;
}

static bool read_span(const struct mtectl_slot_map *map, unsigned long address, u64 *span)
{
	return read_value(map->units + (address >> map->unit_shift) * map->unit_size, span);
}

/* False where the heap has yet to grow to. */
bool slot_map_has_unit(const struct mtectl_slot_map *map, unsigned long address)
{
	u64 span;

	return read_span(map, address, &span);
}

/* Finds the live block with a granule at @address, if its span records sizes. */
bool slot_map_find_block(const struct mtectl_slot_map *map, unsigned long address,
			 struct live_block *block)
{
	u64 span, start, states, sizes, index;
	u16 slot_count, state;
	u32 slot_size, size;

	if (!read_span(map, address, &span) || !span)
		return false;
	if (!read_value(span + map->span_sizes, &sizes) || !sizes)
		return false;
	if (!read_value(span + map->span_start, &start) ||
	    !read_value(span + map->span_states, &states) ||
	    !read_value(span + map->span_slot_count, &slot_count) ||
	    !read_value(span + map->span_slot_size, &slot_size))
		return false;
	if (address < start || !slot_size || !IS_ALIGNED(start | slot_size, MTE_GRANULE_SIZE))
		return false;

	index = (address - start) / slot_size;
	if (index >= slot_count || !read_value(states + index * sizeof(state), &state) ||
	    state & map->state_free || !read_value(sizes + index * sizeof(size), &size))
		return false;
	block->start = start + index * slot_size;
	block->size = size;
	block->tag = (state >> map->state_tag_shift) % 16;
	return block->tag && address - block->start < ALIGN(block->size, MTE_GRANULE_SIZE);
}
