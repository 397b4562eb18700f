/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds the block that a faulting pointer belongs to, and from that the cause of the fault. */
#ifndef FAULT_DIAGNOSE_H
#define FAULT_DIAGNOSE_H

#include "abi/object_layout.h"
#include "process/target.h"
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

/* Set if the block is an object of a server's own allocator. The strings may lack their NUL. */
struct object_facts {
	struct object_kind kind;
	char owner[64]; /* empty if it is not known */
	uint8_t was_reset;
};

/* These are filled in by a worker, so their flags are bytes that may have any value. */
struct block {
	uint64_t start; /* 0 if no block is known */
	uint64_t size;	/* 0 if it is no longer known */
	uint8_t is_freed;
	struct trace allocated, freed; /* for a frame: loaded and evicted */
	struct pool_frame frame;
	struct object_facts object;
};

struct diagnosis {
	uint32_t cause;
	uint8_t found_by_heap; /* when the block was freed, not at an access */
	uint8_t uncertain;     /* only the tag speaks for this cause */
	uint64_t address;
	struct block block;
	/* A second, less likely block that the pointer could belong to. */
	uint32_t rival_cause;
	struct block rival;
};

const char *cause_name(uint32_t cause);

/* Belongs in a worker: everything that it reads from @target may be corrupt. */
void diagnose(const struct target *target, const struct mtectl_fault *fault,
	      struct diagnosis *diagnosis);

#endif
