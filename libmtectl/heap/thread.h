/* SPDX-License-Identifier: MIT */
/* How a thread finds its cache: thread_tls.c when preloaded, thread_table.c when attached. */
#ifndef HEAP_THREAD_H
#define HEAP_THREAD_H

#include "heap/cache.h"

#if HEAP_ATTACHED

#define THREAD_TABLE_BITS 14

struct thread_cell {
	uintptr_t key;
	struct cache *cache;
};

extern struct thread_cell thread_table[1 << THREAD_TABLE_BITS] HIDDEN;

static inline size_t thread_home(void)
{
	return (uint32_t)(thread_pointer() >> 6) * 0x9e3779b1U >> (32 - THREAD_TABLE_BITS);
}

/* Looks only in the thread's home cell, and so may miss. thread_cache() does not. */
static inline struct cache *thread_cache_peek(void)
{
	const struct thread_cell *cell = &thread_table[thread_home()];

	return cell->key == thread_pointer() ? cell->cache : NULL;
}

#else

extern __thread struct cache *own_cache HIDDEN;

static inline struct cache *thread_cache_peek(void)
{
	return own_cache;
}

#endif

struct cache *thread_cache_find(void);

/* NULL if the heap cannot start, or the thread is exiting. */
static inline struct cache *thread_cache(void)
{
	struct cache *cache = thread_cache_peek();

	return cache ? cache : thread_cache_find();
}

void thread_exiting(void);
void thread_forget_others(void);

#endif
