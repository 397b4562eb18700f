// SPDX-License-Identifier: GPL-2.0-or-later
/* Random operations against a model: a table of blocks, each filled with one byte. */
#include <pthread.h>
#include <sys/wait.h>

#include "heap_checks.h"

#define BLOCKS 300
#define THREADS 3

static struct entry {
	pthread_mutex_t lock;
	char *block;
	size_t size;
	char fill;
} model[BLOCKS];

static size_t random_size(uint64_t *seed, size_t near)
{
	static const size_t limits[] = { 32, 32, 300, 300, 1100, 1100, 9000, 9000, 140000, 600000 };
	size_t step = next_random(seed) % 100;

	if (near > 50 && next_random(seed) % 2)
		return near + step - 50;
	return 1 +
	       next_random(seed) % limits[next_random(seed) % (step < 70 ? 6 : ARRAY_SIZE(limits))];
}

static void change(struct entry *entry, uint64_t *seed)
{
	unsigned int choice = next_random(seed) % 8;
	size_t size = random_size(seed, entry->size), kept = 0;
	char *old = entry->block;

	/* Overlapping blocks would have spoilt this. */
	REQUIRE(!old || (is_guarded(old, entry->size) && is_filled(old, entry->size, entry->fill)));
	if (choice < 3) {
		kept = size < entry->size ? size : entry->size;
		entry->block = realloc(old, size);
	} else {
		free(old);
		entry->block =
			choice == 3 ? memalign(16UL << next_random(seed) % 13, size) : malloc(size);
	}

	check_block(entry->block, size);
	REQUIRE(is_filled(entry->block, kept, entry->fill) &&
		is_filled(entry->block + kept, size - kept, 0));
	entry->size = size;
	entry->fill = (char)(1 + next_random(seed) % 255);
	memset(entry->block, entry->fill, size);
	if (next_random(seed) % 2000 == 0)
		malloc_trim(0);
}

static void *run(void *first_seed)
{
	uint64_t seed = (uintptr_t)first_seed;

	for (int i = 0; i < 6000; i++) {
		struct entry *entry = &model[next_random(&seed) % BLOCKS];

		pthread_mutex_lock(&entry->lock);
		change(entry, &seed);
		pthread_mutex_unlock(&entry->lock);
	}
	return NULL;
}

UNIT(one_thread_follows_the_model)
{
	run((void *)1);
	ck_assert_ptr_nonnull(model[0].block);
}

/* Each child is born while the other threads are inside the heap. */
UNIT(threads_and_forks_follow_the_model)
{
	pthread_t threads[THREADS];
	int status;

	for (uintptr_t i = 0; i < THREADS; i++)
		ck_assert(!pthread_create(&threads[i], NULL, run, (void *)(i + 2)));
	for (uint64_t seed = 100; seed < 115; seed++) {
		if (fork() == 0) {
			struct entry own = {};

			for (int i = 0; i < 100; i++)
				change(&own, &seed);
			_exit(0);
		}
		ck_assert(wait(&status) > 0 && status == 0);
	}
	for (size_t i = 0; i < THREADS; i++)
		ck_assert(!pthread_join(threads[i], NULL));
}
