// SPDX-License-Identifier: MIT
/*
 * sqlite3_pcache_methods2: a hash table and an LRU list for each cache. SQLite
 * holds the database's mutex around every call on a cache, so none is needed here.
 */
#include <stdbool.h>
#include <stdlib.h>

#include <mtectl/sqlite.h>
#include <mtectl/tag.h>

#include "pool/frame_allocator.h"

#define FIRST_BUCKETS 64

/* The createFlag of xFetch(). */
enum {
	CREATE_NEVER,
	CREATE_IF_EASY,
};

struct page {
	sqlite3_pcache_page public;
	unsigned int key;
	struct page *next_in_bucket;
	struct page *newer, *older; /* @newer is NULL while the page is pinned */
	struct allocated_frame *frame;
	/* SQLite's extra bytes follow. */
};

struct sqlite3_pcache {
	struct page **buckets;
	unsigned int bucket_mask;
	unsigned int count, unpinned, limit;
	unsigned int highest_key;
	size_t page_size, extra_size;
	bool purgeable;
	struct page lru; /* heads the circle of unpinned pages, so lru.newer is the oldest */
};

static struct page **bucket_of(const sqlite3_pcache *cache, unsigned int key)
{
	return &cache->buckets[key & cache->bucket_mask];
}

static struct page *hash_find(const sqlite3_pcache *cache, unsigned int key)
{
	struct page *page = *bucket_of(cache, key);

	while (page && page->key != key)
		page = page->next_in_bucket;
	return page;
}

static void hash_insert(sqlite3_pcache *cache, struct page *page, unsigned int key)
{
	page->key = key;
	page->next_in_bucket = *bucket_of(cache, key);
	*bucket_of(cache, key) = page;
	if (key > cache->highest_key)
		cache->highest_key = key;
}

static void hash_remove(sqlite3_pcache *cache, const struct page *page)
{
	struct page **link = bucket_of(cache, page->key);

	while (*link != page)
		link = &(*link)->next_in_bucket;
	*link = page->next_in_bucket;
}

/* Without memory for more buckets, the chains just get longer. */
static void grow_table(sqlite3_pcache *cache)
{
	size_t old_count = cache->bucket_mask + 1UL;
	struct page **old = cache->buckets, **buckets = calloc(2 * old_count, sizeof(void *));

	if (!buckets)
		return;
	cache->buckets = buckets;
	cache->bucket_mask = 2 * old_count - 1;
	for (size_t i = 0; i < old_count; i++) {
		for (struct page *page = old[i], *next; page; page = next) {
			next = page->next_in_bucket;
			hash_insert(cache, page, page->key);
		}
	}
	free(old);
}

static void pin(sqlite3_pcache *cache, struct page *page)
{
	if (!page->newer)
		return;
	page->newer->older = page->older;
	page->older->newer = page->newer;
	page->newer = NULL;
	cache->unpinned--;
}

static void discard(sqlite3_pcache *cache, struct page *page)
{
	pin(cache, page);
	hash_remove(cache, page);
	frame_allocator_put(cache->page_size, page->frame);
	free(page);
	cache->count--;
}

static void trim(sqlite3_pcache *cache, unsigned int limit)
{
	while (cache->count > limit && cache->unpinned)
		discard(cache, cache->lru.newer);
}

static struct page *allocate(sqlite3_pcache *cache)
{
	struct page *page = malloc(sizeof(*page) + cache->extra_size);

	if (!page)
		return NULL;
	*page = (struct page){ .public.pExtra = page + 1,
			       .frame = frame_allocator_get(cache->page_size) };
	if (!page->frame) {
		free(page);
		return NULL;
	}
	if (cache->count++ > cache->bucket_mask)
		grow_table(cache);
	return page;
}

static struct page *recycle(sqlite3_pcache *cache)
{
	struct page *page = cache->lru.newer;

	pin(cache, page);
	hash_remove(cache, page);
	return page;
}

/* Not inlined, so that a hit needs no stack frame. */
static __attribute__((__noinline__)) sqlite3_pcache_page *add_page(sqlite3_pcache *cache,
								   unsigned int key, int create)
{
	unsigned int pinned = cache->count - cache->unpinned;
	struct page *page = NULL;
	struct mtectl_io io;

	/* A refusal makes SQLite write dirty pages out, and so unpin them. */
	if (create == CREATE_IF_EASY && cache->purgeable && pinned >= cache->limit * 9ULL / 10)
		return NULL;
	if (cache->count < cache->limit || !cache->unpinned)
		page = allocate(cache);
	if (!page && cache->unpinned)
		page = recycle(cache);
	if (!page)
		return NULL;

	/* This cannot fail, because the frame exists and is ours alone. */
	io = (struct mtectl_io){ .frame = page->frame->number,
				 .file = { -1, page->frame->file },
				 .offset = (key - 1ULL) * cache->page_size };
	mtectl_pool_claim(page->frame->pool, &io, MTECTL_CLAIM_NO_ZERO);
	page->public.pBuf = io.data;
	/* SQLite takes a page for new if its first extra word is NULL. That is undocumented. */
	*(void **)page->public.pExtra = NULL;
	hash_insert(cache, page, key);
	return &page->public;
}

static sqlite3_pcache_page *cache_fetch(sqlite3_pcache *cache, unsigned int key, int create)
{
	struct page *page = hash_find(cache, key);

	if (!page)
		return create == CREATE_NEVER ? NULL : add_page(cache, key, create);
	pin(cache, page);
	return &page->public;
}

static void cache_unpin(sqlite3_pcache *cache, sqlite3_pcache_page *public, int unwanted)
{
	struct page *page = (struct page *)public;

	if (unwanted || cache->count > cache->limit) {
		discard(cache, page);
		return;
	}
	page->newer = &cache->lru;
	page->older = cache->lru.older;
	page->older->newer = page;
	cache->lru.older = page;
	cache->unpinned++;
}

static void cache_rekey(sqlite3_pcache *cache, sqlite3_pcache_page *public, unsigned int old_key,
			unsigned int key)
{
	struct page *page = (struct page *)public, *displaced;

	hash_remove(cache, page);
	displaced = hash_find(cache, key);
	if (displaced)
		discard(cache, displaced);
	hash_insert(cache, page, key);
}

static void cache_truncate(sqlite3_pcache *cache, unsigned int first_key)
{
	unsigned int last = cache->highest_key - first_key;

	if (first_key > cache->highest_key)
		return;
	/* Cutting a few pages off the end visits only their buckets. */
	for (size_t i = 0; i <= last && i <= cache->bucket_mask; i++) {
		for (struct page *page = *bucket_of(cache, first_key + i), *next; page;
		     page = next) {
			next = page->next_in_bucket;
			if (page->key >= first_key)
				discard(cache, page);
		}
	}
	cache->highest_key = first_key ? first_key - 1 : 0;
}

static sqlite3_pcache *cache_create(int page_size, int extra_size, int purgeable)
{
	sqlite3_pcache *cache = malloc(sizeof(*cache));
	struct page **buckets = calloc(FIRST_BUCKETS, sizeof(void *));

	if (!cache || !buckets) {
		free(buckets);
		free(cache);
		return NULL;
	}
	*cache = (sqlite3_pcache){ .buckets = buckets,
				   .bucket_mask = FIRST_BUCKETS - 1,
				   .limit = purgeable ? 0 : UINT32_MAX,
				   .page_size = page_size,
				   .extra_size = extra_size,
				   .purgeable = purgeable,
				   .lru = { .newer = &cache->lru, .older = &cache->lru } };
	return cache;
}

static void cache_destroy(sqlite3_pcache *cache)
{
	cache_truncate(cache, 0);
	free(cache->buckets);
	free(cache);
}

static void cache_set_limit(sqlite3_pcache *cache, int limit)
{
	if (!cache->purgeable)
		return;
	cache->limit = limit;
	trim(cache, limit);
}

static int cache_count(sqlite3_pcache *cache)
{
	return (int)cache->count;
}

static void cache_shrink(sqlite3_pcache *cache)
{
	if (cache->purgeable)
		trim(cache, 0);
}

static int pcache_init(void *unused)
{
	return SQLITE_OK;
}

static void pcache_shutdown(void *unused)
{
	frame_allocator_destroy();
}

const sqlite3_pcache_methods2 *mtectl_sqlite_methods(void)
{
	static const sqlite3_pcache_methods2 methods = {
		.iVersion = 1,
		.xInit = pcache_init,
		.xShutdown = pcache_shutdown,
		.xCreate = cache_create,
		.xCachesize = cache_set_limit,
		.xPagecount = cache_count,
		.xFetch = cache_fetch,
		.xUnpin = cache_unpin,
		.xRekey = cache_rekey,
		.xTruncate = cache_truncate,
		.xDestroy = cache_destroy,
		.xShrink = cache_shrink,
	};

	/* Not left to the first pool: without mtectl.ko, it works only before threads start. */
	mtectl_tags_enable();
	return &methods;
}
