// SPDX-License-Identifier: MIT
/* The runtimes of ASan and its kin, which are refused: they must see every allocation. */
#include "adapters/table.h"

const struct adapter sanitizers_adapter = {
	.name = "sanitizers",
	.symbols = NAMES("__asan_init", "__hwasan_init", "__msan_init", "__tsan_init"),
	.reason = "it contains a sanitizer, which has an allocator and a memory layout of its own",
};
