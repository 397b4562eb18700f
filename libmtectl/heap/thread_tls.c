// SPDX-License-Identifier: MIT
/* The preloaded heap keeps each thread's cache in thread-local storage. */
#include "heap/start.h"
#include "heap/thread.h"

__thread struct cache *own_cache;
/* A thread frees a few more blocks after thread_exiting(), when a new cache would leak. */
static __thread bool exiting;

struct cache *thread_cache_find(void)
{
	if (exiting || !heap_start())
		return NULL;
	/* Starting the heap may have allocated. */
	if (!own_cache)
		own_cache = cache_new();
	return own_cache;
}

void thread_exiting(void)
{
	struct cache *cache = own_cache;

	exiting = true;
	own_cache = NULL;
	if (cache)
		cache_delete(cache);
}

/* Other threads' storage is gone after fork, and is made afresh for new ones. */
void thread_forget_others(void)
{
}
