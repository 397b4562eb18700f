/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef FAULT_DIAGNOSE_H
#define FAULT_DIAGNOSE_H

#include "attach/remote_heap.h"
#include "uapi/mtectl.h"

enum cause {
	CAUSE_UNKNOWN,
	CAUSE_USE_AFTER_FREE,
	CAUSE_BUFFER_OVERFLOW,
	CAUSE_BUFFER_UNDERFLOW,
	CAUSE_DOUBLE_FREE,
	CAUSE_INVALID_FREE,
	CAUSE_STALE_FRAME,
	CAUSE_STRIPPED_TAG,
	CAUSE_COUNT,
};

/* Pools record more frames than the heap, where each adds to every call. */
#define TRACE_DEPTH 15

/* Return addresses, ending early with 0. */
struct trace {
	uint64_t frames[TRACE_DEPTH];
};

/* Set if the block is a frame of a buffer pool. The strings may lack their NUL. */
struct pool_frame {
	char pool[64];
	char file[256]; /* empty if the frame was not loaded from one */
	uint64_t number;
	uint64_t file_offset;
};

/* A second block that the pointer could belong to. */
struct candidate {
	uint32_t cause;
	uint64_t block, block_size;
	struct trace allocated, freed;
};

struct diagnosis {
	uint32_t cause;
	uint8_t found_by_heap; /* when the block was freed, not at an access */
	uint8_t uncertain;     /* only the tag speaks for this cause */
	uint64_t address;
	uint64_t block;		       /* 0 if none is known */
	uint64_t block_size;	       /* 0 if it is no longer known */
	struct trace allocated, freed; /* for a frame: loaded and evicted */
	struct pool_frame frame;
	struct candidate rival; /* less likely; its block is 0 if there is none */
};

const char *cause_name(uint32_t cause);

/* Everything that it reads from @target may be corrupt. */
void diagnose(const struct target *target, const struct heap_control *heap,
	      const struct mtectl_fault *fault, struct diagnosis *diagnosis);

#endif
