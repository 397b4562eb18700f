// SPDX-License-Identifier: MIT
#include <pthread.h>

#include "heap/thread.h"

/* glibc frees a few blocks after the last destructor, when a new cache would leak. */
#define FREES_BEFORE_CACHING 32

__thread struct cache *own_cache;
static __thread unsigned int uncached_frees;
static __thread bool exiting;
static pthread_key_t exit_key;
static bool have_exit_key;

struct cache *thread_cache_find(bool allocating)
{
	if (exiting || (!allocating && uncached_frees++ < FREES_BEFORE_CACHING) || !heap_start())
		return NULL;
	/* Starting the heap may have allocated. */
	if (!own_cache)
		own_cache = cache_new();
	if (have_exit_key)
		pthread_setspecific(exit_key, own_cache);
	return own_cache;
}

static void on_exit_key(void *cache)
{
	exiting = true;
	own_cache = NULL;
	cache_delete(cache);
}

void thread_start(void)
{
	have_exit_key = !pthread_key_create(&exit_key, on_exit_key);
}

/* Other threads' storage is gone after fork, and is made afresh for new ones. */
void thread_forget_others(void)
{
}

void thread_locks(lock_fn apply)
{
}
