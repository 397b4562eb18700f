// SPDX-License-Identifier: GPL-2.0-or-later
/* Random operations on arenas against a model: a table of objects, each filled with one byte. */
#include <pthread.h>

#include "abi/object_layout.h"
#include "heap_checks.h"
#include "region_allocator.h"

#define REGIONS 4
#define ITEMS 150
#define THREADS 3

struct item {
	char *data;
	size_t size;
	char fill;
};

struct model {
	struct region region;
	struct item items[ITEMS];
};

static size_t random_size(uint64_t *seed)
{
	static const size_t limits[] = { 16, 40, 40, 200, 600, 5000, 9000, 200000 };
	size_t kinds = next_random(seed) % 20 ? 5 : ARRAY_SIZE(limits);

	return 1 + next_random(seed) % limits[next_random(seed) % kinds];
}

static void check_item(const struct model *model, const struct item *item)
{
	const char *data = item->data;

	REQUIRE((uintptr_t)data % 16 == 0 && item_size(data) == item->size &&
		item_region(data) == &model->region);
	REQUIRE(is_reachable(data) && is_reachable(data + item->size - 1));
	REQUIRE(!is_reachable(data - 1) && !is_reachable(data + ((item->size + 15) & ~15UL)));
	REQUIRE(is_filled(data, item->size, item->fill));
}

/* The pages of the largest blocks are taken away instead of retagged. */
static void check_ended(const struct item *item)
{
	REQUIRE(!item->data || !tag_of(item->data) || !is_reachable(item->data));
}

static void change_item(struct model *model, struct item *item, uint64_t *seed)
{
	struct item old = *item;

	item->size = random_size(seed);
	if (old.data)
		check_item(model, &old);
	if (old.data && next_random(seed) % 3 == 0) {
		item->data = item_resize(old.data, item->size);
		REQUIRE(is_filled(item->data, old.size < item->size ? old.size : item->size,
				  old.fill));
	} else {
		if (old.data)
			item_free(old.data);
		item->data = item_new(&model->region, item->size);
		REQUIRE(item->data != old.data);
	}
	if (item->data != old.data)
		check_ended(&old);
	item->fill = (char)next_random(seed);
	memset(item->data, item->fill, item->size);
	check_item(model, item);
}

static void end_items(struct model *model, void (*end)(struct region *region), bool is_alone)
{
	size_t bytes = 0;

	for (struct item *item = model->items; item < model->items + ITEMS; item++) {
		if (item->data)
			check_item(model, item);
		bytes += item->size;
	}
	REQUIRE(model->region.bytes + OBJECT_MAX_BLOCK >= bytes);
	end(&model->region);
	REQUIRE(model->region.bytes == 0);
	for (size_t i = 0; is_alone && i < ITEMS; i++)
		check_ended(&model->items[i]);
	memset(model->items, 0, sizeof(model->items));
}

static void *run(void *first_seed)
{
	struct model *models = calloc(REGIONS, sizeof(*models));
	uint64_t seed = (uintptr_t)first_seed;

	for (int i = 0; i < 20000; i++) {
		struct model *model = &models[next_random(&seed) % REGIONS];
		unsigned int choice = next_random(&seed) % 400;

		if (choice < 2)
			end_items(model, choice ? region_reset : region_delete, !first_seed);
		else
			change_item(model, &model->items[next_random(&seed) % ITEMS], &seed);
	}
	for (size_t i = 0; i < REGIONS; i++)
		end_items(&models[i], region_delete, !first_seed);
	free(models);
	return NULL;
}

UNIT(objects_follow_the_model)
{
	run(NULL);
}

UNIT(threads_have_arenas_of_their_own)
{
	pthread_t threads[THREADS];

	for (uintptr_t i = 0; i < THREADS; i++)
		REQUIRE(!pthread_create(&threads[i], NULL, run, (void *)(i + 1)));
	for (size_t i = 0; i < THREADS; i++)
		REQUIRE(!pthread_join(threads[i], NULL));
}

UNIT(memory_is_used_again)
{
	struct region region = {};
	long before = 0;

	for (int round = 0; round < 400; round++) {
		for (size_t size = 1; size < 6000; size += 37)
			item_free(item_new(&region, size));
		for (int i = 0; i < 200; i++)
			item_new(&region, 100);
		(round % 2 ? region_reset : region_delete)(&region);
		if (round == 100)
			before = status_kilobytes("VmRSS");
	}
	REQUIRE(status_kilobytes("VmRSS") < before + 512);
}

UNIT(many_owners_keep_their_arenas)
{
	static struct region regions[20000];
	static void *items[ARRAY_SIZE(regions)];

	for (size_t i = 0; i < ARRAY_SIZE(regions); i++)
		items[i] = item_new(&regions[i], 8);
	for (size_t i = 0; i < ARRAY_SIZE(regions); i += 2)
		region_delete(&regions[i]);
	for (size_t i = 1; i < ARRAY_SIZE(regions); i += 2)
		REQUIRE(is_reachable(items[i]) &&
			item_region(item_new(&regions[i], 8)) == &regions[i]);
}

UNIT(impossible_sizes_are_refused)
{
	struct region region = {};
	char *item = item_new(&region, 5000);

	REQUIRE(!item_new(&region, SIZE_MAX) && !item_new(&region, 1UL << 60));
	REQUIRE(!item_resize(item, SIZE_MAX - 8) && !item_resize(item, 1UL << 60) &&
		item_size(item) == 5000);
}
