// SPDX-License-Identifier: MIT
/*
 * The slot map of uapi/mtectl.h. With it the module can tell a stripped pointer
 * or a discarded page from a bug, whether or not the daemon runs.
 */
#include "heap/control.h"
#include "heap/slot_map.h"

#define SPAN_FIELD_IS(name, type) (sizeof(((struct heap_span *)0)->name) == sizeof(type))

_Static_assert(SPAN_FIELD_IS(slot_size, uint32_t) && SPAN_FIELD_IS(slot_count, uint16_t) &&
		       SPAN_FIELD_IS(states[0], uint16_t) && SPAN_FIELD_IS(sizes[0], uint32_t),
	       "struct mtectl_slot_map fixes these types");

bool slot_map_publish(uintptr_t floor, uintptr_t low, uintptr_t high)
{
	uintptr_t address = MTECTL_SLOT_MAP_ADDRESS(floor);

	if (!os_map(address, heap.page_size, OS_METADATA))
		return false;
	*(struct mtectl_slot_map *)address = (struct mtectl_slot_map){
		.magic = MTECTL_SLOT_MAP_MAGIC,
		.low = low,
		.high = high,
		.units = (uintptr_t)heap.units + offsetof(struct heap_unit, span),
		.unit_shift = HEAP_UNIT_SHIFT,
		.unit_size = sizeof(struct heap_unit),
		.span_start = offsetof(struct heap_span, start),
		.span_slot_size = offsetof(struct heap_span, slot_size),
		.span_slot_count = offsetof(struct heap_span, slot_count),
		.span_states = offsetof(struct heap_span, states),
		.span_sizes = offsetof(struct heap_span, sizes),
		.state_free = SLOT_FREE,
		.state_tag_shift = SLOT_TAG_SHIFT,
		.canary = HEAP_CANARY,
	};
	/* Its address is well known, so it must not give away the heap's, which are random. */
	os_seal(address, heap.page_size, true);
	return true;
}
