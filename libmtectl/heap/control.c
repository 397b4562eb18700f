// SPDX-License-Identifier: MIT
/* The header and the control block, through which the daemon sees and switches the heap. */
#include "heap/control.h"

#define PATH_OPTIONS (~(HEAP_CHECKS | HEAP_FORCED | HEAP_ONLY))
#define TABLE(first, last) { (uintptr_t)(first), (uintptr_t)(last), sizeof(*(first)) }
#define END_OF(array) ((array) + sizeof(array) / sizeof(*(array)))

/* The linker gathers these from every DEFINE_HOOK(). */
extern const struct heap_hook __start_heap_hooks[] HIDDEN, __stop_heap_hooks[] HIDDEN;

static const struct heap_fast_path fast_paths[] = {
	{ PATH_OPTIONS, HEAP_ENABLED, HEAP_EXACT_MAX },
	{ PATH_OPTIONS, HEAP_ENABLED | HEAP_STACKS, HEAP_EXACT_MAX << 16 },
};

uint64_t heap_patch_sets[HEAP_PATCH_SETS];

/* The preloaded heap learns its options when it starts, so the first allocation must start it. */
struct heap_control control_block __attribute__((__aligned__(4096))) = {
	.low = UINTPTR_MAX,
	.mode = { .options = HEAP_ATTACHED ? 0 : HEAP_ENABLED },
};

struct heap_header heap_header = {
	.magic = HEAP_MAGIC,
	.version = HEAP_VERSION,
	.size = sizeof(heap_header),
	.control = (uintptr_t)&control_block,
	.switch_word = (uintptr_t)&control_block.mode,
	.known_options = HEAP_ENABLED | HEAP_CHECKS | HEAP_STACKS | HEAP_AUDIT | HEAP_FORCED |
			 HEAP_SANDBOXED | HEAP_ONLY,
	.flags = HEAP_ATTACHED ? 0 : HEAP_IS_PRELOADED,
	.fast_paths = TABLE(fast_paths, END_OF(fast_paths)),
	.hooks = TABLE(__start_heap_hooks, __stop_heap_hooks),
	.patch_sets = TABLE(heap_patch_sets, END_OF(heap_patch_sets)),
};

void heap_set_options(uint32_t options)
{
	options |= heap_options() & HEAP_SANDBOXED;
	__atomic_store_n((uint64_t *)heap_header.switch_word,
			 heap_switch_word(fast_paths, END_OF(fast_paths) - fast_paths, options),
			 __ATOMIC_SEQ_CST);
}

void heap_stop(enum heap_stop_kind kind, const char *reason)
{
	struct heap_stop *stop = &heap_header.stop;
	size_t length = 0;

	for (; reason[length] && length < sizeof(stop->reason) - 1; length++)
		stop->reason[length] = reason[length];
	stop->reason[length] = '\0';
	stop->kind = kind;
	heap_set_options(0);
}
