// SPDX-License-Identifier: MIT
/*
 * Tagging a page makes it resident. A program that allocates many buffers and hardly touches them
 * would so take many times the memory that it takes on another allocator.
 *
 * Whenever a class grows, this looks whether the blocks from its earlier growth were ever written.
 * Once untouched ones exceed UNTOUCHED_ALLOWANCE over all classes, the class grows by large
 * blocks, which have only their guards tagged. After each run of those comes a small block again,
 * to find out whether the program's habit has changed.
 */
#include "heap/arena.h"
#include "heap/guard.h"
#include "heap/lookup.h"
#include "heap/sparse.h"

#define UNTOUCHED_ALLOWANCE (6UL << 20)
#define FIRST_RUN 64
#define LONGEST_RUN 128
/* A touched block outweighs so many untouched ones. */
#define TOUCHED_WEIGHT 4
/* Programs may allocate a batch first and fill it later, so an older block is watched as well. */
#define OLDER_PERIOD 32
/* A class whose blocks are all touched is looked at once in so many. */
#define DENSE_PERIOD 8
#define SAMPLE_SIZE 4096UL

enum usage {
	USAGE_UNKNOWN,
	USAGE_UNTOUCHED,
	USAGE_TOUCHED,
};

/* Under LOCK_SPANS, which also keeps the watched blocks mapped. All counts are of blocks. */
static struct class_usage {
	uintptr_t newest, older;
	uint32_t untouched, watched;
	uint16_t run, large_left, unwatched_left;
} classes[CLASSES];

/* Samples the block's middle, which the program may have made unreadable. */
static enum usage usage_of(uintptr_t pointer)
{
	struct block block;
	uintptr_t sample;

	if (!pointer || !block_at(pointer, &block) || !sparse_may_apply(block.size))
		return USAGE_UNKNOWN;
	sample = (block.address + block.size / 2) & -heap.page_size;
	if (!os_prefault(sample, heap.page_size) || has_data(sample, SAMPLE_SIZE))
		return USAGE_TOUCHED;
	return USAGE_UNTOUCHED;
}

static size_t untouched_bytes(void)
{
	size_t bytes = 0;

	for (unsigned int size_class = EXACT_CLASSES; size_class < CLASSES; size_class++) {
		struct class_usage *usage = &classes[size_class];

		if (!usage->untouched)
			continue;
		/* Frees are not seen, but no more can be untouched than there are. */
		usage->untouched = min_size(usage->untouched, arena_class_totals(size_class).slots);
		bytes += usage->untouched * class_size(size_class);
	}
	return bytes;
}

static void review(struct class_usage *usage)
{
	enum usage newest = usage_of(usage->newest);

	if (usage->untouched && usage_of(usage->older) == USAGE_TOUCHED) {
		usage->untouched = 0;
		usage->watched = 0;
	}
	if (newest == USAGE_TOUCHED) {
		usage->untouched -=
			usage->run ? usage->untouched : min_size(usage->untouched, TOUCHED_WEIGHT);
		if (!usage->untouched)
			usage->unwatched_left = DENSE_PERIOD - 1;
	} else if (newest == USAGE_UNTOUCHED) {
		usage->untouched++;
	}

	if (usage->untouched && untouched_bytes() > UNTOUCHED_ALLOWANCE)
		usage->run = usage->run ? min_size(usage->run * 2UL, LONGEST_RUN) : FIRST_RUN;
	else
		usage->run = 0;
	usage->large_left = usage->run;
}

bool sparse_prefers_large(unsigned int size_class)
{
	struct class_usage *usage = &classes[size_class];
	bool large = false;

	lock(LOCK_SPANS);
	if (usage->large_left) {
		usage->large_left--;
		large = true;
	} else if (usage->unwatched_left) {
		usage->unwatched_left--;
	} else {
		review(usage);
		/* The block that has just been looked at serves as the first run's probe. */
		large = usage->run == FIRST_RUN;
	}
	unlock(LOCK_SPANS);
	return large;
}

void sparse_watch(unsigned int size_class, uintptr_t pointer)
{
	struct class_usage *usage = &classes[size_class];

	lock(LOCK_SPANS);
	usage->newest = pointer;
	if (!usage->untouched || usage->watched++ % OLDER_PERIOD == 0)
		usage->older = pointer;
	unlock(LOCK_SPANS);
}
