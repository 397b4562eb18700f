// SPDX-License-Identifier: MIT
/* Starts the heap at the first allocation. */
#include "heap/guard.h"
#include "heap/region.h"

struct heap_control control_block __attribute__((__aligned__(4096))) = {
	.magic = HEAP_MAGIC,
	.version = HEAP_VERSION,
	.low = UINTPTR_MAX,
	.mode = { .options = HEAP_ENABLED },
};

static struct lock start_lock;
static bool started;

void heap_set_options(uint32_t options)
{
	heap.mode = heap_switch_for(options);
}

void heap_veto(enum heap_veto veto)
{
	heap.veto = veto;
	heap_set_options(0);
}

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
	if (heap.veto || !flavour_before_start())
		return false;
	if (!region_start()) {
		heap_veto(HEAP_VETO_START);
		return false;
	}
	for (unsigned int last = 0; last < MTECTL_GRANULE; last++)
		fill_bytes((uintptr_t)&heap.canaries[last][last + 1], MTECTL_GRANULE - 1 - last,
			   HEAP_CANARY);
	shuffle_tags(1);
	shuffle_tags(2);
	__atomic_store_n(&started, true, __ATOMIC_RELEASE);
	return true;
}

bool heap_start(void)
{
	bool by_us;

	if (__atomic_load_n(&started, __ATOMIC_ACQUIRE))
		return true;

	lock(&start_lock);
	by_us = !started && start();
	unlock(&start_lock);
	if (by_us)
		flavour_after_start();
	return __atomic_load_n(&started, __ATOMIC_ACQUIRE);
}

void control_locks(lock_fn apply)
{
	apply(&start_lock);
}
