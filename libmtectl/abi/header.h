/* SPDX-License-Identifier: MIT */
/*
 * The frozen start of a heap's control data. The ELF entry point of both heap libraries is the
 * address of their struct heap_header.
 *
 * A process keeps its heap across upgrades of mtectl, so every later daemon must be able to show,
 * switch and extend it through what is declared here. No field or constant ever changes its place
 * or meaning. A struct may grow at its end, since each is stored together with its size, and a
 * field that an earlier heap lacks reads as 0. Everything else is in abi/layout.h.
 */
#ifndef ABI_HEADER_H
#define ABI_HEADER_H

#include <stddef.h>
#include <stdint.h>

#include "uapi/mtectl.h"

#define HEAP_MAGIC 0x70616568636574ULL

/* How "mtectl run" passes its options: a comma-separated list of words. */
#define HEAP_ENVIRONMENT "MTECTL_HEAP"
/* The pid of "mtectl run". In that process, an incompatible component is a refusal. */
#define HEAP_RUN_PID "MTECTL_RUN_PID"

#define HEAP_ENABLED (1U << 0) /* serve new allocations */
#define HEAP_CHECKS (1U << 1)  /* report the errors that the heap finds itself */
#define HEAP_STACKS (1U << 2)
#define HEAP_AUDIT (1U << 3)	 /* survive errors, and leave freed contents alone */
#define HEAP_FORCED (1U << 4)	 /* carry on with a component that tags would break */
#define HEAP_SANDBOXED (1U << 5) /* make no system call: a seccomp filter forbids one */
#define HEAP_ONLY (1U << 6)	 /* leave servers' own allocators as they are */

/* An array in the process. */
struct heap_table {
	uint64_t start, end;
	uint64_t element_size;
};

/* Options for which (options & @mask) == @value open a fast path by setting @bits. */
struct heap_fast_path {
	uint32_t mask, value;
	uint32_t bits;
};

/* The switch is one aligned word: the options, and above them the bits of their fast path. */
static inline uint64_t heap_switch_word(const struct heap_fast_path *paths, size_t count,
					uint32_t options)
{
	for (size_t i = 0; i < count; i++)
		if ((options & paths[i].mask) == paths[i].value)
			return (uint64_t)paths[i].bits << 32 | options;
	return options;
}

#define HEAP_HOOK_NAME 40

/*
 * A function of the heap that can stand in front of one of the program's. After that function's
 * @arguments it takes one more: its patch set's originals, of which its own is at index @slot.
 */
struct heap_hook {
	char name[HEAP_HOOK_NAME];
	uint64_t entry; /* 0 if nothing is patched, and other hooks only want the address */
	uint32_t slot;
	uint32_t arguments;
};

/*
 * What one adapter has patched in one loaded object. It starts a read-only mapping, which goes on
 * with the originals and the veneers. A set without patches notes a server's allocator that could not
 * be covered. The heap unmaps that once the object has been unloaded.
 */
struct heap_patch_set {
	uint64_t mapping_size;
	uint64_t bias; /* of the object */
	struct mtectl_patch last_patch;
	char adapter[32];
};

#define HEAP_PATCH_SETS 64

/* What the operator has asked for. It outlasts a stop. */
struct heap_request {
	uint32_t options;
	uint32_t mode, mode_flags; /* as in struct mtectl_setting */
};

enum heap_stop_kind {
	HEAP_NOT_STOPPED,
	HEAP_STOP_FINAL,
	/* The daemon examines an attached heap anew when it is asked to enable it. */
	HEAP_STOP_REFUSED,
	HEAP_STOP_COMPONENT, /* the same, and HEAP_FORCED overrides it */
};

/* Why the heap is off against the request. */
struct heap_stop {
	uint32_t kind;
	char reason[380]; /* for the operator, such as "it contains X, which does Y" */
};

/* The heap examines and patches objects itself. */
#define HEAP_IS_PRELOADED (1U << 0)

struct heap_header {
	uint64_t magic;
	uint32_t version; /* HEAP_VERSION, which says what @control points to */
	uint32_t size;
	uint64_t control;
	uint64_t switch_word; /* its address */
	uint32_t known_options;
	uint32_t flags; /* HEAP_IS_* */

	struct heap_table fast_paths; /* of struct heap_fast_path */
	struct heap_table hooks;      /* of struct heap_hook */
	struct heap_table patch_sets; /* of addresses of struct heap_patch_set; 0 is a free place */

	/* Whoever brings the heap in sets these before it starts. */
	uint64_t seed, page_size, main_stack_top;

	struct heap_request request;
	/* Nothing was allocated before the heap was on, and it has been on ever since. */
	uint32_t is_from_start;
	/* Allocations go to the old allocator, because the heap was refused memory. */
	uint32_t is_passing_on;

	/*
	 * The heap counts the linker's loads, and makes the load call of uapi/mtectl.h for each. The
	 * daemon answers by copying the count to @loads_examined.
	 */
	uint32_t loads, loads_examined;
	uint32_t is_in_load_call;

	struct heap_stop stop;
};

#endif
