/* SPDX-License-Identifier: MIT */
/*
 * What the daemon reads of the objects that the heap hands out for a server's own allocator. Any
 * change here needs a new HEAP_VERSION.
 *
 * An object arena keeps small objects side by side in blocks of the heap:
 *
 *   struct object_block | header | object | header | object | ... | at least one unused granule
 *
 * Everything but the live objects has the block's own tag. The objects take the tags of the other
 * parity, which the block's slot never has, so a stale pointer faults even once the block is freed.
 * A large object has a block to itself. It keeps that block's tag, and the head gets another.
 */
#ifndef ABI_OBJECT_LAYOUT_H
#define ABI_OBJECT_LAYOUT_H

#include <stdint.h>

/* How reports speak of an allocator: "a 24-byte @object in @owner 'NAME'". */
struct object_kind {
	char allocator[16];
	char object[32];
	char owner[16];
	/* Bytes at the start of each object that are the allocator's own, and that reports leave out. */
	uint64_t prefix;
};

#define OBJECT_MAX_BLOCK_SHIFT 15
#define OBJECT_MAX_BLOCK (1 << OBJECT_MAX_BLOCK_SHIFT)
#define OBJECT_MAX_SHARED 4096
/* Up to here an object takes whole granules, and above it whole steps. */
#define OBJECT_MAX_EXACT 512
#define OBJECT_STEP 256

static inline uint32_t object_capacity(uint32_t size)
{
	uint32_t unit = size <= OBJECT_MAX_EXACT ? 16 : OBJECT_STEP;

	return (size + unit - 1) & -unit;
}

enum object_state {
	OBJECT_LIVE = 5,
	OBJECT_FREED,
	OBJECT_RESET, /* freed together with the rest of its arena */
};

/* A site is the low half of a return address. */
struct object_header {
	uint32_t sites[2];
	uint32_t free_site;
	uint32_t size : 13; /* 0 for a large object */
	uint32_t state : 3;
	uint32_t tag : 4;
	uint32_t granules_into_block : 12;
};

/* A freed object's place is reused with the tag this many steps on, which its neighbours lack. */
#define OBJECT_REUSE_STEPS 3

#define OBJECT_BLOCK_MAGIC 0x6b636f6c62206f6dULL

struct object_block {
	uint64_t magic;
	const struct object_kind *kind;
	const char *name;
	struct object_arena *arena;
	struct object_block *next;
	union {
		struct object_block **link; /* with a large object: what points to this block */
		uintptr_t reset_site;	    /* once no arena has it */
	};
	uint64_t size; /* of the block, or of its large object */
	/* Offsets: where the objects since the last reset begin, and where they end. */
	uint32_t live_from, used;
};

#define OBJECT_HEAD_SIZE (sizeof(struct object_block) + sizeof(struct object_header))

/*
 * A heap block that serves such an allocator has a label as the first two frames of its stacks: the
 * address of its kind plus these bits, which no return address has, and its owner's name or 0.
 */
enum object_label {
	LABEL_PLAIN = 1, /* the block is the object */
	LABEL_LARGE,	 /* the object follows a head */
	LABEL_SHARED,	 /* the block had small objects */
	LABEL_FORM_MASK = 3,
	LABEL_RESET = 4, /* in the stack of a free: its arena was reset */
	LABEL_MASK = 7,
};

#endif
