/* SPDX-License-Identifier: MIT */
/* The heap's locks. Each knows its owner, so that fork() is safe even in a signal handler. */
#ifndef RT_LOCK_H
#define RT_LOCK_H

#include <stdbool.h>

#define ARENAS 32
#define OBJECT_SHARDS 8

/*
 * In the order in which they nest. Whoever takes a second lock must leave what the first one
 * guards consistent at that point, because a fork may leave the thread behind while it waits.
 */
enum lock_id {
	LOCK_START,
	LOCK_OBJECT_ARENAS, /* plus the shard's index */
	LOCK_THREAD_TABLE = LOCK_OBJECT_ARENAS + OBJECT_SHARDS,
	LOCK_SPARE_CACHES,
	LOCK_ARENA, /* plus the arena's index */
	LOCK_SPANS = LOCK_ARENA + ARENAS,
	LOCK_LARGE,
	LOCK_DEPOT,
	LOCK_REGION,
	LOCK_COUNT,
};

void lock(enum lock_id id);
void unlock(enum lock_id id);

/* Around fork(). The caller may be a signal handler that has interrupted the holder of a lock. */
void lock_all(void);
void unlock_all(bool in_child);

#endif
