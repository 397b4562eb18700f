/* SPDX-License-Identifier: MIT */
/*
 * What the daemon reads of a pool. Any change here needs a new POOL_VERSION.
 *
 *   guard | frames | guard | struct mtectl_pool, tenants, history, notes, states
 *
 * The guards have no access rights, so the struct is always at the start of a
 * mapping, and that is how the daemon finds it.
 */
#ifndef ABI_POOL_LAYOUT_H
#define ABI_POOL_LAYOUT_H

#include <mtectl/pool.h>

#define POOL_MAGIC 0x6c6f6f7065746dULL
#define POOL_VERSION 1

/*
 * A frame's state is one byte: the tag that it handed out last, MTECTL_FRAME_LIVE
 * and these. Whoever sets FRAME_BUSY owns the frame's memory and its tenant.
 */
#define FRAME_BUSY 0x20U
#define FRAME_PREPARED 0x40U /* empty, and the memory has the next tag already */

/*
 * Even frames take the 7 even tags in turn and odd frames the 8 odd ones, so
 * neighbours differ without having to agree. Untouched and released memory has tag 0.
 */
static inline unsigned int pool_next_tag(uint64_t frame, unsigned int tag)
{
	return tag && tag < 14 ? tag + 2 : 2 - frame % 2;
}

/* The page in a frame. Names and stacks are the ids of notes. */
struct pool_tenant {
	uint64_t offset;
	uint32_t file;
	uint32_t loaded;
};

/* A pointer that was revoked. In a large pool, frames share entries and the last writer wins. */
struct pool_past {
	uintptr_t pointer;
	struct pool_tenant tenant;
	uint32_t evicted;
};

static inline uint64_t pool_history_index(uint64_t frame, unsigned int tag, uint32_t mask)
{
	return (frame * 8 + tag / 2) & mask;
}

/*
 * A file's name or a stack, ending with a zero word if it is short. Its id is
 * its hash, so readers can tell one that was replaced or is half written, and
 * writers need no lock that a dying process could keep.
 */
#define NOTE_WORDS 32
#define NOTE_WAYS 4
#define NOTE_STACK_DEPTH 15

union pool_note {
	uint64_t words[NOTE_WORDS];
	char text[NOTE_WORDS * sizeof(uint64_t)];
};

static inline uint64_t pool_hash_step(uint64_t hash, uint64_t word)
{
	return ((hash >> 29 | hash << 35) ^ word) * 0x9e3779b97f4a7c15ULL;
}

/* Never 0. The low bits choose a group of NOTE_WAYS cells. */
static inline uint32_t pool_hash_finish(uint64_t hash)
{
	return pool_hash_step(hash, 0) >> 32 | 1U << 31;
}

static inline uint32_t pool_note_id(const union pool_note *note)
{
	uint64_t hash = 0;

	for (unsigned int i = 0; i < NOTE_WORDS && note->words[i]; i++)
		hash = pool_hash_step(hash, note->words[i]);
	return pool_hash_finish(hash);
}

/* In a shared pool this is shared too, and never written after it is set up. */
struct mtectl_pool {
	struct mtectl_frames frames;
	uint64_t magic;
	uint32_t version;
	uint32_t features; /* MTECTL_HAS_* */
	char name[64];

	struct pool_tenant *tenants;
	struct pool_past *history;
	union pool_note *notes;
	uint32_t *note_ids;
	uint32_t history_mask, note_mask;

	uintptr_t start; /* of the address space, guards included */
	size_t size;
	size_t page_size; /* of the frames' memory */
	uint32_t flags;	  /* MTECTL_POOL_* */
	int device;
};

#endif
