// SPDX-License-Identifier: GPL-2.0-or-later
/* The SQLite page cache, called as SQLite would call it. orders.c has the real thing. */
#include <pthread.h>

#include <mtectl/sqlite.h>

#include "test.h"

#define SIZE 65536
/* More than the first pool of a size has, and more than is kept warm. */
#define MANY 80

static const sqlite3_pcache_methods2 *methods;

static sqlite3_pcache *new_cache(int limit)
{
	sqlite3_pcache *cache = methods->xCreate(SIZE, 8, 1);

	REQUIRE(cache);
	methods->xCachesize(cache, limit);
	return cache;
}

static sqlite3_pcache_page *add(sqlite3_pcache *cache, unsigned int key)
{
	sqlite3_pcache_page *page = methods->xFetch(cache, key, 2);

	REQUIRE(page && !*(void **)page->pExtra);
	*(void **)page->pExtra = page;
	return page;
}

static void test_evicts_the_oldest_unpinned(void)
{
	sqlite3_pcache_page *pages[4];
	sqlite3_pcache *cache;
	char *second;

	methods = mtectl_sqlite_methods();
	cache = new_cache(3);
	for (unsigned int key = 1; key <= 3; key++)
		pages[key] = add(cache, key);
	REQUIRE(!methods->xFetch(cache, 4, 0) && !methods->xFetch(cache, 4, 1));
	second = pages[2]->pBuf;
	methods->xUnpin(cache, pages[2], 0);
	methods->xUnpin(cache, pages[1], 0);
	add(cache, 4);
	REQUIRE(methods->xPagecount(cache) == 3 && !methods->xFetch(cache, 2, 0));
	REQUIRE_CAUGHT(second);

	methods->xRekey(cache, pages[3], 3, 1);
	REQUIRE(methods->xFetch(cache, 1, 0) == pages[3] && !methods->xFetch(cache, 3, 0));
	methods->xTruncate(cache, 2);
	REQUIRE(methods->xPagecount(cache) == 1);
	methods->xUnpin(cache, pages[3], 0);
	methods->xShrink(cache);
	REQUIRE(methods->xPagecount(cache) == 0);
}

static void *fill_and_destroy(void *mark)
{
	for (int round = 0; round < 2; round++) {
		sqlite3_pcache *cache = new_cache(MANY);

		for (unsigned int key = 1; key <= MANY; key++)
			*(char **)add(cache, key)->pBuf = (char *)mark + key;
		for (unsigned int key = 1; key <= MANY; key++)
			REQUIRE(*(char **)methods->xFetch(cache, key, 0)->pBuf ==
				(char *)mark + key);
		methods->xDestroy(cache);
	}
	return NULL;
}

static void test_threads_share_growing_pools(void)
{
	char marks[2][MANY + 1];
	pthread_t thread;

	methods = mtectl_sqlite_methods();
	REQUIRE(!pthread_create(&thread, NULL, fill_and_destroy, marks[0]));
	fill_and_destroy(marks[1]);
	REQUIRE(!pthread_join(thread, NULL));
	methods->xShutdown(NULL);
	add(new_cache(1), 1);
}

const struct test cache_tests[] = {
	{ "evicts_the_oldest_unpinned", test_evicts_the_oldest_unpinned },
	{ "threads_share_growing_pools", test_threads_share_growing_pools },
	{},
};
