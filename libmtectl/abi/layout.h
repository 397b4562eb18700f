/* SPDX-License-Identifier: MIT */
/*
 * The heap's insides, which the daemon reads to diagnose a fault. Any change here needs a new
 * HEAP_VERSION. What every version shares is in abi/header.h.
 *
 *   low            origin            high
 *    |<- small spans |  large extents ->|   ...   units | structs | states | stack ids
 *
 * All metadata is terabytes away from the blocks.
 */
#ifndef ABI_LAYOUT_H
#define ABI_LAYOUT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "abi/header.h"

#define HEAP_VERSION 4

#define HEAP_UNIT_SHIFT 16
#define HEAP_UNIT (1UL << HEAP_UNIT_SHIFT)
/* Up to here there is a size class for every granule, and a fast path. */
#define HEAP_EXACT_MAX 1024
/* Up to here blocks are small: tagged in full, in slots of spans. */
#define HEAP_SMALL_MAX (128 * 1024)
/* The least that servers take from malloc() to carve up themselves. */
#define HEAP_CARVABLE 1024

/* The switch word of abi/header.h. */
struct heap_switch {
	uint32_t options;
	/* HEAP_EXACT_MAX if the options allow the fast paths without stacks, or with; else 0. */
	uint16_t fast_limit, traced_limit;
} __attribute__((__aligned__(8)));

/*
 * Each slot has 16 bits of state. They describe the block that is in the slot
 * or was there last; a free slot's memory already has the next tag. Even slots
 * take even tags and odd slots odd ones, so neighbours always differ. Tag 0 is
 * for slots that were never used, and for memory that belongs to no small block.
 */
#define SLOT_FREE (1U << 10)
#define SLOT_TRACED (1U << 11) /* the slot's stack id is about this block */
#define SLOT_TAG_SHIFT 12

/*
 * The state is size - 1 (in the exact classes) and the flags, exclusive-ored
 * with the pointer's top bits. Doing that again with the right pointer leaves
 * only those, so one comparison checks tag, flags and size together.
 */
static inline uint64_t slot_key(uintptr_t pointer)
{
	return pointer >> (56 - SLOT_TAG_SHIFT);
}

static inline unsigned int slot_tag(uint16_t state)
{
	return state >> SLOT_TAG_SHIFT;
}

static inline uint32_t slot_exact_size(uint16_t state, uintptr_t address)
{
	return (state ^ slot_key(address)) % HEAP_EXACT_MAX + 1;
}

/* Bytes between a block's size and the end of its last granule. Never valid UTF-8. */
#define HEAP_CANARY 0xc1

struct heap_link {
	struct heap_link *next, *prev;
};

enum heap_span_memory {
	SPAN_UNMAPPED,
	SPAN_IN_USE,
	SPAN_IDLE,	/* empty and resident */
	SPAN_DISCARDED, /* empty and absent, and waiting to be unmapped */
	SPAN_KEPT,	/* the same, but a hole there would cost too many mappings */
};

/* A span keeps its address, class and states for ever, and so its slots' tag sequences. */
struct heap_span {
	struct heap_link link; /* in an arena's partial list, or a pool of empty spans */
	struct heap_link age;  /* among the idle or the discarded spans */
	uintptr_t start;
	uint16_t *states;
	uint32_t *sizes; /* only above HEAP_EXACT_MAX */
	uint32_t size;
	uint32_t slot_size;
	uint16_t slot_count;
	uint16_t free_count;
	/* Free slots below this index are zeroed and tagged. */
	uint16_t prepared;
	uint8_t size_class;
	uint8_t arena;
	/* The fast free handles slots below this index: all of them, or none. */
	uint16_t fast_count;
	/* What madvise() and mlock() have done to the blocks in @advised_slots. */
	uint16_t advice;
	uint8_t memory; /* enum heap_span_memory */
	bool is_island; /* it was mapped in the middle of a hole */
	bool holds_stack_ids;
	uint64_t *advised_slots;
	/* A bit for each page; see heap/remap.h. Those that are replaced are also remapped. */
	uint64_t remapped_pages, replaced_pages;
	uint16_t *jemalloc_arenas; /* for each slot, or NULL; see hooks/jemalloc.c */
	uint64_t free_slots[];
};

enum heap_extent_state {
	EXTENT_FREE,	 /* mapped, zero and untagged */
	EXTENT_UNMAPPED, /* address space only */
	EXTENT_BUSY,	 /* one thread is changing it */
	EXTENT_LIVE,
	EXTENT_QUARANTINED,
};

/* A run of units. It holds at most one large block, with guards at both ends. */
struct heap_extent {
	struct heap_link link;
	uintptr_t start;
	uint64_t size;
	uintptr_t block;
	uint64_t block_size;
	uint64_t guard_size; /* after the block; shrinking lengthens it */
	uint32_t freed_at;   /* counted in large allocations */
	uint32_t stack;
	uint8_t state;
	uint8_t contents;
	bool sealed;
	bool fenced;
	bool unmapped;
	bool advised;  /* by the program's madvise() or mlock() */
	bool moved;    /* by mremap(), after which the mapping merges with no other */
	bool remapped; /* see heap/remap.h */
	uint16_t jemalloc_arena;
};

/* One for each HEAP_UNIT of address space. The first three fields serve the fast free. */
struct heap_unit {
	uint16_t *states;
	uint32_t reciprocal; /* 2^32 / slot_size rounded up; 0 outside the exact classes */
	uint32_t slot_size;
	struct heap_span *span;
	/* Set in an extent's first and last unit, and in the one where its block starts. */
	struct heap_extent *extent;
};

/*
 * A stack's id is a hash of its frames. For a free, the hash starts from the id
 * of the allocation, so that one id leads to both stacks. The depot is a cache:
 * an id may no longer be found, but never finds another stack.
 */
#define STACK_DEPTH 12
#define DEPOT_BITS 15
#define DEPOT_WAYS 4

struct heap_stack {
	uint32_t id;
	uint32_t parent;
	uint64_t frames[STACK_DEPTH]; /* ends early with 0 */
};

struct heap_depot {
	uint32_t ids[1 << DEPOT_BITS];
	uint16_t positions[1 << DEPOT_BITS]; /* in stacks[] */
	struct heap_stack stacks[1 << DEPOT_BITS];
};

/* The low half of a return address has no pointer authentication bits. */
static inline uint32_t stack_hash_step(uint32_t hash, uint64_t frame)
{
	return hash * 0x9e3779b1U + (uint32_t)frame;
}

/* An id is in this cell, or in another of the same aligned group of DEPOT_WAYS. */
static inline uint32_t depot_home(uint32_t id)
{
	/* Instructions are aligned, so the lowest two bits say nothing. */
	return (id >> 2) % (1U << DEPOT_BITS);
}

/* Recent frees, for pointers whose slot has been reused. A slot's tags share one row. */
#define HISTORY_ROW_BITS 13
#define HISTORY_SIZE (8U << HISTORY_ROW_BITS)

struct heap_past_block {
	uintptr_t pointer;
	uint32_t size;
	uint32_t stack;
};

/* Neighbours have neighbouring rows, so a heap that reuses few slots touches few pages. */
static inline size_t history_index(uintptr_t state_address, uintptr_t pointer)
{
	return state_address / 2 % (1U << HISTORY_ROW_BITS) * 8 + (pointer >> 57);
}

enum heap_error_kind {
	HEAP_BAD_FREE = 1,
	HEAP_BAD_CANARY,
};

/* Stands while its thread makes a deliberate tag fault at HEAP_TRAP_ADDRESS. */
struct heap_error {
	uintptr_t thread_pointer;
	uintptr_t pointer;
	uint64_t kind;
};

#define HEAP_ERRORS 16
#define HEAP_TRAP_ADDRESS(origin) ((origin) - HEAP_UNIT / 2)

struct heap_control {
	/* A last granule's contents, by (size - 1) % 16. First, to save an instruction. */
	uint8_t canaries[16][16];

	uintptr_t low, high;
	/* Indexed by address >> HEAP_UNIT_SHIFT; valid from low to high. */
	struct heap_unit *units;
	struct heap_switch mode;
	uint8_t next_tag[16];

	/* A slot's stack id is at twice the address of its state, plus this. */
	uintptr_t stack_id_bias;
	struct heap_depot *depot;
	struct heap_past_block *history;
	uintptr_t origin;

	/* Copies from the header. */
	uint64_t seed;
	uint64_t page_size;
	uintptr_t main_stack_top;

	struct heap_error errors[HEAP_ERRORS];
	/* In the slots of HEAP_CARVABLE or more that threads have. Far from what the fast paths read. */
	uint64_t carvable_bytes;
};

#endif
