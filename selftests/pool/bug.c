// SPDX-License-Identifier: GPL-2.0-or-later
/* pool-bug NAME FILE: makes one mistake with a pool or a view. FILE has at least 64 KiB. */
#include <fcntl.h>
#include <string.h>
#include <sys/wait.h>

#include <mtectl/sqlite.h>
#include <mtectl/view.h>

#include "program.h"

#define SIZE 4096UL
#define FRAMES 8

static struct mtectl_pool *pool;
static struct mtectl_file file;

static FRAME char *load_page(size_t frame, size_t page)
{
	struct mtectl_io io = { frame, file, page * SIZE, NULL, 0 };

	REQUIRE(!mtectl_pool_load(pool, &io, 1, 0));
	return io.data;
}

static FRAME void evict_page(size_t frame)
{
	REQUIRE(!mtectl_pool_evict(pool, frame));
}

static FRAME void stale(void)
{
	char *page = load_page(3, 5);

	evict_page(3);
	for (size_t reuse = 0; reuse < 6; reuse++)
		load_page(3, reuse + 6);
	touch(page + 100);
}

static FRAME void released(void)
{
	char *page = load_page(3, 5);

	REQUIRE(!mtectl_pool_release(pool, 0, FRAMES));
	touch(page);
}

static FRAME void evicted_by_child(void)
{
	char *page = load_page(3, 5);

	if (!fork()) {
		evict_page(3);
		_exit(0);
	}
	wait(NULL);
	touch(page);
}

static FRAME void overflow(void)
{
	load_page(2, 1);
	load_page(4, 1);
	load_page(5, 1);
	touch(load_page(3, 5) + SIZE);
}

static FRAME void overflow_last(void)
{
	touch(load_page(FRAMES - 1, 5) + SIZE);
}

static FRAME void underflow(void)
{
	touch(load_page(3, 5) - 1);
}

static FRAME void view_overflow(void)
{
	struct mtectl_view view;

	REQUIRE(!mtectl_view_open(file.fd, 0, &view));
	touch((char *)view.data + view.size + MTECTL_GRANULE);
}

static FRAME void view_closed(void)
{
	struct mtectl_view view;
	char *data;

	REQUIRE(!mtectl_view_open(file.fd, 0, &view));
	data = view.data;
	mtectl_view_close(&view);
	touch(data);
}

/* Uses the cache as SQLite does, but keeps a page that it has unpinned. */
static FRAME void sqlite_stale(void)
{
	const sqlite3_pcache_methods2 *methods = mtectl_sqlite_methods();
	sqlite3_pcache *cache = methods->xCreate(SIZE, 64, 1);
	sqlite3_pcache_page *page;
	char *data;

	methods->xCachesize(cache, 1);
	page = methods->xFetch(cache, 6, 2);
	data = page->pBuf;
	methods->xUnpin(cache, page, 0);
	methods->xFetch(cache, 7, 2);
	touch(data);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*make)(void);
	} bugs[] = {
		{ "stale", stale },
		{ "released", released },
		{ "evicted_by_child", evicted_by_child },
		{ "overflow", overflow },
		{ "overflow_last", overflow_last },
		{ "underflow", underflow },
		{ "view_overflow", view_overflow },
		{ "view_closed", view_closed },
		{ "sqlite_stale", sqlite_stale },
	};
	struct mtectl_pool_options options = { sizeof(options), "buffers", SIZE, FRAMES, 0 };

	REQUIRE(argc == 3);
	if (strstr(argv[1], "child"))
		options.flags = MTECTL_POOL_SHARED;
	REQUIRE(!mtectl_pool_new(&options, &pool));
	file = mtectl_pool_file(pool, open(argv[2], O_RDONLY), NULL);
	for (size_t i = 0; i < ARRAY_SIZE(bugs); i++) {
		if (!strcmp(argv[1], bugs[i].name)) {
			bugs[i].make();
			return 0;
		}
	}
	return 2;
}
