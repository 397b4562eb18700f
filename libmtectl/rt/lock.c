// SPDX-License-Identifier: MIT
/*
 * Futex locks, and taking all of them for fork().
 *
 * A fork in a signal handler may find that its own thread holds locks. Those stay as they are, and
 * the interrupted code finishes its work in parent and child alike. Other threads may be waiting
 * for them with outer locks held, which the handler can then never get. Such a thread is "parked":
 * it stands at a consistent point until the fork is over, so the child may simply reset its locks.
 */
#include "rt/lock.h"

/* A signal handler can delay a wake-up for ever, and a sandbox can forbid it. */
#define WAIT_MS 10
#define HANDLER_WAITS 100
/* Lets one handler at a time take the locks out of order. */
#define LOCK_HANDLER LOCK_COUNT

struct lock locks[LOCK_COUNT + 1];

static bool is_ours(const struct lock *lock)
{
	return (__atomic_load_n(&lock->word, __ATOMIC_RELAXED) & ~LOCK_WORD_CONTENDED) ==
	       lock_own_word();
}

/* Takes @lock and returns true, or else waits a while for it. */
static bool take_or_wait(struct lock *lock)
{
	uintptr_t word = __atomic_load_n(&lock->word, __ATOMIC_RELAXED);

	if (!word)
		return lock_replace_word(lock, 0, lock_own_word() | LOCK_WORD_CONTENDED);
	/* The futex is the word's low half. */
	if (lock_replace_word(lock, word, word | LOCK_WORD_CONTENDED))
		os_wait(&lock->word, (uint32_t)(word | LOCK_WORD_CONTENDED), WAIT_MS);
	return false;
}

/* Marks this thread's locks outside @inner as parked on @awaited, or as not parked. */
static void park(const struct lock *inner, struct lock *awaited)
{
	for (struct lock *lock = locks; lock < inner; lock++)
		if (is_ours(lock))
			__atomic_store_n(&lock->parked_on, awaited, __ATOMIC_SEQ_CST);
}

void lock_contended(struct lock *lock)
{
	park(lock, lock);
	while (!take_or_wait(lock))
		continue;
	park(lock, NULL);
}

/* Whether @lock's owner waits for one of our locks, directly or behind other threads. */
static bool is_parked_on_us(const struct lock *lock)
{
	while ((lock = __atomic_load_n(&lock->parked_on, __ATOMIC_ACQUIRE)))
		if (is_ours(lock))
			return true;
	return false;
}

/*
 * Gives up in the end on an owner that is itself interrupted by a handler that wants to fork. The
 * child then lacks that lock for good, as it lacks glibc's after _Fork() with threads.
 */
static void take_in_handler(struct lock *lock)
{
	uint64_t deadline = os_clock_ms() + HANDLER_WAITS * WAIT_MS;

	if (is_ours(lock)) {
		lock->depth++;
		return;
	}
	while (!is_parked_on_us(lock) && !take_or_wait(lock) && os_clock_ms() < deadline)
		continue;
}

static bool holds_any(void)
{
	for (unsigned int id = 0; id <= LOCK_HANDLER; id++)
		if (is_ours(&locks[id]))
			return true;
	return false;
}

void lock_all(void)
{
	struct lock *handler = &locks[LOCK_HANDLER];
	unsigned int id;

	if (!holds_any()) {
		for (id = 0; id < LOCK_COUNT; id++)
			lock(id);
		return;
	}

	if (is_ours(handler))
		handler->depth++;
	else
		while (!take_or_wait(handler))
			continue;
	/* Innermost first, so that a parked owner is known to stay parked. */
	for (id = LOCK_COUNT; id--;)
		take_in_handler(&locks[id]);
}

void unlock_all(bool in_child)
{
	/* Outermost first, so that the chains that is_parked_on_us() follows are still whole. */
	for (unsigned int id = 0; id <= LOCK_HANDLER; id++) {
		struct lock *lock = &locks[id];

		if (!is_ours(lock)) {
			if (in_child && is_parked_on_us(lock))
				*lock = (struct lock){};
		} else if (lock->depth) {
			lock->depth--;
		} else {
			unlock(id);
		}
	}
}
