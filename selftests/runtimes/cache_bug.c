// SPDX-License-Identifier: GPL-2.0-or-later
/* To be preloaded into Memcached. On SIGUSR2 it reads an object that has gone back to its cache. */
#include <signal.h>

#include "program.h"

void *cache_create(const char *name, size_t size, size_t alignment);
void *do_cache_alloc(void *cache);
void do_cache_free(void *cache, void *object);

static void *cache;

static FRAME void use_after_free(int signal)
{
	char *object = do_cache_alloc(cache);

	/* The first object is from before the attach. */
	do_cache_free(cache, object);
	object = do_cache_alloc(cache);
	do_cache_free(cache, object);
	touch(object + 8);
}

__attribute__((__constructor__)) static void prepare(void)
{
	cache = cache_create("test", 176, sizeof(void *));
	do_cache_free(cache, do_cache_alloc(cache));
	REQUIRE(!sigaction(SIGUSR2, &(struct sigaction){ .sa_handler = use_after_free }, NULL));
}
