// SPDX-License-Identifier: MIT
/*
 * The file names and stacks that reports show, called notes. Each pool has a
 * set-associative cache of them, in which a note's id is its hash.
 */
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "pool/pool.h"
#include "pool/note.h"
#include "rt/frame_record.h"

#define ADDRESS_MASK ((1ULL << 48) - 1) /* drops pointer authentication bits */

struct stack_bounds {
	uintptr_t low, high;
	bool looked_up;
};

static __thread struct stack_bounds own_stack;

/* Takes a free cell of the note's set, or else overwrites its home cell. Returns the id. */
static uint32_t store_note(const struct mtectl_pool *pool, const union pool_note *note)
{
	uint32_t id = pool_note_id(note), home = id & pool->note_mask, cell = home;

	for (uint32_t way = 0; way < NOTE_WAYS; way++) {
		uint32_t *cell_id = &pool->note_ids[home ^ way];
		uint32_t found = __atomic_load_n(cell_id, __ATOMIC_RELAXED);

		if (found == id)
			return id;
		if (!found && __atomic_compare_exchange_n(cell_id, &found, id, false,
							  __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
			cell = home ^ way;
			break;
		}
	}
	__atomic_store_n(&pool->note_ids[cell], id, __ATOMIC_RELAXED);
	pool->notes[cell] = *note;
	return id;
}

static __attribute__((__noinline__)) void find_own_stack(struct stack_bounds *bounds)
{
	pthread_attr_t attributes;
	size_t size;
	void *low;

	bounds->looked_up = true;
	if (pthread_getattr_np(pthread_self(), &attributes))
		return;
	if (!pthread_attr_getstack(&attributes, &low, &size)) {
		bounds->low = (uintptr_t)low;
		bounds->high = bounds->low + size - sizeof(struct frame_record);
	}
	pthread_attr_destroy(&attributes);
}

/* Returns the id of the stack from @at up, and puts it in @note unless that is NULL. */
static inline __attribute__((__always_inline__)) uint32_t walk_stack(uintptr_t at, uintptr_t high,
								     union pool_note *note)
{
	uint64_t hash = 0;

#pragma GCC unroll 16
	for (size_t depth = 0; depth < NOTE_STACK_DEPTH; depth++) {
		/* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): @at starts at a live frame */
		struct frame_record record = *(const struct frame_record *)at;

		hash = pool_hash_step(hash, record.return_address & ADDRESS_MASK);
		if (note)
			note->words[depth] = record.return_address & ADDRESS_MASK;
		if (frame_record_is_last(record, at, high))
			break;
		at = record.next;
	}
	return pool_hash_finish(hash);
}

static __attribute__((__noinline__)) uint32_t store_stack(const struct mtectl_pool *pool,
							  uintptr_t at, uintptr_t high)
{
	union pool_note note = {};

	walk_stack(at, high, &note);
	return store_note(pool, &note);
}

uint32_t note_stack(const struct mtectl_pool *pool, const void *frame)
{
	struct stack_bounds *bounds = &own_stack;
	uintptr_t at = (uintptr_t)frame, high;
	uint32_t id;

	if (!pool_is_tagged(pool) || pool->flags & MTECTL_POOL_NO_STACKS)
		return 0;
	if (!bounds->looked_up)
		find_own_stack(bounds);
	/* On a fiber or a signal stack, whose end is unknown, only the first frame is safe to read. */
	high = at >= bounds->low ? bounds->high : 0;

	/* Most stacks are known, and cost only their hash. */
	id = walk_stack(at, high, NULL);
	if (__atomic_load_n(&pool->note_ids[id & pool->note_mask], __ATOMIC_RELAXED) == id)
		return id;
	return store_stack(pool, at, high);
}

struct mtectl_file mtectl_pool_file(struct mtectl_pool *pool, int fd, const char *name)
{
	union pool_note note = {};
	char link[32], path[PATH_MAX];
	size_t length, skipped;
	ssize_t got;

	if (!pool_is_tagged(pool))
		return (struct mtectl_file){ fd, 0 };
	if (!name) {
		snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
		got = readlink(link, path, sizeof(path) - 1);
		path[got < 0 ? 0 : got] = '\0';
		name = got < 0 ? link : path;
	}
	/* The end of a long path says the most. */
	length = strlen(name);
	skipped = length < sizeof(note.text) ? 0 : length - sizeof(note.text) + 1;
	memcpy(note.text, name + skipped, length - skipped);
	return (struct mtectl_file){ fd, store_note(pool, &note) };
}
