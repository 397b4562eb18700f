/* SPDX-License-Identifier: MIT */
/* The heap's locks. Each knows its owner, so that fork() is safe even in a signal handler. */
#ifndef RT_LOCK_H
#define RT_LOCK_H

#include "rt/os.h"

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

#define LOCK_WORD_HELD 1UL
#define LOCK_WORD_CONTENDED 2UL

struct lock {
	/* 0, or the owner's thread pointer with LOCK_WORD_HELD and perhaps LOCK_WORD_CONTENDED. */
	uintptr_t word;
	/* The lock that the owner is waiting for. */
	struct lock *parked_on;
	/* How many calls of lock_all() have found it held by their own thread. */
	unsigned int depth;
} __attribute__((__aligned__(128)));

extern struct lock locks[] HIDDEN;

static inline uintptr_t lock_own_word(void)
{
	return thread_pointer() | LOCK_WORD_HELD;
}

static inline bool lock_replace_word(struct lock *lock, uintptr_t old, uintptr_t new)
{
	return __atomic_compare_exchange_n(&lock->word, &old, new, false, __ATOMIC_ACQUIRE,
					   __ATOMIC_RELAXED);
}

void lock_contended(struct lock *lock);

static inline void lock(enum lock_id id)
{
	if (!lock_replace_word(&locks[id], 0, lock_own_word()))
		lock_contended(&locks[id]);
}

static inline void unlock(enum lock_id id)
{
	if (__atomic_exchange_n(&locks[id].word, 0, __ATOMIC_RELEASE) & LOCK_WORD_CONTENDED)
		os_wake(&locks[id].word);
}

/* Around fork(). The caller may be a signal handler that has interrupted the holder of a lock. */
void lock_all(void);
void unlock_all(bool in_child);

#endif
