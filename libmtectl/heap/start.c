// SPDX-License-Identifier: MIT
/* Starts the heap at the first allocation: its address space, canaries and tag cycles. */
#include "heap/guard.h"
#include "heap/region.h"
#include "heap/start.h"

static bool started;

/* Sattolo's shuffle makes one cycle, so a tag comes back only after all the others. */
static void shuffle_tags(unsigned int first)
{
	unsigned int tag;

	for (tag = first; tag < 16; tag += 2)
		heap.next_tag[tag] = tag;
	for (tag = first + 2; tag < 16; tag += 2) {
		unsigned int earlier = first + heap_random(tag) % ((tag - first) / 2) * 2;

		heap.next_tag[tag] = heap.next_tag[earlier];
		heap.next_tag[earlier] = tag;
	}
}

static bool start(void)
{
	if (heap_header.stop.kind || !heap_configure())
		return false;
	heap.seed = heap_header.seed;
	heap.page_size = heap_header.page_size;
	heap.main_stack_top = heap_header.main_stack_top;
	if (!region_start()) {
		heap_stop(
			HEAP_STOP_FINAL,
			"there is no address space for the heap; raise its limits and restart it");
		return false;
	}
	for (unsigned int used = 1; used < MTECTL_GRANULE; used++)
		fill_bytes((uintptr_t)&heap.canaries[used - 1][used], MTECTL_GRANULE - used,
			   HEAP_CANARY);
	shuffle_tags(1);
	shuffle_tags(2);
	__atomic_store_n(&started, true, __ATOMIC_RELEASE);
	return true;
}

bool heap_start(void)
{
	if (__atomic_load_n(&started, __ATOMIC_ACQUIRE))
		return true;

	lock(LOCK_START);
	if (!started)
		start();
	unlock(LOCK_START);
	return __atomic_load_n(&started, __ATOMIC_ACQUIRE);
}
