// SPDX-License-Identifier: MIT
/*
 * The attached heap is unknown to the dynamic linker and so has no thread-local
 * storage. It looks caches up by thread pointer, which glibc reuses.
 */
#include "heap/start.h"
#include "heap/thread.h"

#define CELLS (1 << THREAD_TABLE_BITS)
#define PROBES 32
/* In a key: the thread has given up its cache, and the cell may be taken. */
#define EXITED 1

struct thread_cell thread_table[CELLS];
/* Tells an exiting thread's last frees from a new thread at the same address. */
static int exited_ids[CELLS];
/* The cells that were ever used, so that fork need not touch the whole table. */
static uint16_t used_cells[CELLS];
static size_t used_count;

static struct thread_cell *probe(size_t step)
{
	return &thread_table[(thread_home() + step) % CELLS];
}

static struct thread_cell *find_key(uintptr_t key)
{
	size_t step;

	for (step = 0; step < PROBES && probe(step)->key; step++)
		if (probe(step)->key == key)
			return probe(step);
	return NULL;
}

/* Prefers the cell of this thread pointer's last user, and then one near home. */
static struct thread_cell *find_vacancy(void)
{
	struct thread_cell *cell = find_key(thread_pointer() | EXITED);
	size_t step;

	for (step = 0; !cell && step < PROBES; step++)
		if (!probe(step)->key || probe(step)->key & EXITED)
			cell = probe(step);
	return cell;
}

static void occupy(struct thread_cell *cell, uintptr_t key, struct cache *cache)
{
	if (!cell->key)
		used_cells[used_count++] = cell - thread_table;
	cell->cache = cache;
	cell->key = key;
}

struct cache *thread_cache_find(void)
{
	struct thread_cell *cell = find_key(thread_pointer());
	struct cache *cache = NULL;

	if (cell)
		return cell->cache;
	cell = find_key(thread_pointer() | EXITED);
	if ((cell && exited_ids[cell - thread_table] == os_thread_id()) || !heap_start())
		return NULL;

	lock(LOCK_THREAD_TABLE);
	cell = find_vacancy();
	if (cell)
		cache = cache_new();
	if (cache)
		occupy(cell, thread_pointer(), cache);
	unlock(LOCK_THREAD_TABLE);
	return cache;
}

void thread_exiting(void)
{
	struct cache *cache = NULL;
	struct thread_cell *cell;

	lock(LOCK_THREAD_TABLE);
	cell = find_key(thread_pointer()) ?: find_vacancy();
	if (cell) {
		cache = cell->cache;
		exited_ids[cell - thread_table] = os_thread_id();
		occupy(cell, thread_pointer() | EXITED, NULL);
	}
	unlock(LOCK_THREAD_TABLE);
	if (cache)
		cache_delete(cache);
}

/* After fork the other threads' caches may be halfway through a change. */
void thread_forget_others(void)
{
	size_t i;

	for (i = 0; i < used_count; i++) {
		struct thread_cell *cell = &thread_table[used_cells[i]];

		if (cell->cache && cell->key != thread_pointer())
			occupy(cell, cell->key | EXITED, NULL);
	}
}
