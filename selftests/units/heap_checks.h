/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the heap's units ask about a block: its contents, and the tags in and around it. */
#ifndef SELFTESTS_HEAP_CHECKS_H
#define SELFTESTS_HEAP_CHECKS_H

#include <malloc.h>
#include <string.h>

#include "program.h"
#include "units.h"

#define MIB (1UL << 20)
#define SMALL_MAX (128UL << 10)

static inline bool is_filled(const char *block, size_t size, char value)
{
	return !size || (block[0] == value && !memcmp(block, block + 1, size - 1));
}

static inline bool is_reachable(const char *pointer)
{
	return mtectl_granule_tag((uintptr_t)pointer) == tag_of(pointer);
}

static inline bool is_guarded(const char *block, size_t size)
{
	return malloc_usable_size((void *)block) == size && is_reachable(block) &&
	       is_reachable(block + size - 1) && !is_reachable(block - 1) &&
	       !is_reachable(block + ((size + 15) & ~15UL));
}

/* A macro, so that a failure names the caller's line. */
#define check_block(allocation, size)                              \
	do {                                                       \
		const char *checked = (allocation);                \
                                                                   \
		REQUIRE(checked &&is_guarded(checked, size));      \
		REQUIRE(!tag_of(checked) == ((size) > SMALL_MAX)); \
	} while (0)

#endif
