// SPDX-License-Identifier: MIT
/*
 * C++'s operators new and delete. The runtime's own call malloc() and free(),
 * or the program's replacements, and are left to do so. These matter where the
 * allocator has its own, as jemalloc does.
 */
#include "entry.h"

#define NEXT_OPERATOR(name) NEXT_FOR(name, __builtin_return_address(0))

/* Unused trailing arguments are passed on just as they came. */
typedef void *new_operator(size_t size, size_t second, size_t third);
typedef void delete_operator(void *pointer, size_t second, size_t third);

static inline bool owns_operators(void)
{
	return HEAP_ATTACHED || preload_owns_operators;
}

#define DEFINE_NEW_WITH(name, alignment)                                            \
	new_operator name;                                                          \
	static NOINLINE void *name##_ours(size_t size, size_t second, size_t third) \
	{                                                                           \
		return allocate(size, alignment, THIS_FRAME) ?:                     \
			       NEXT_OPERATOR(name)(size, second, third);            \
	}                                                                           \
	EXPORT void *name(size_t size, size_t second, size_t third)                 \
	{                                                                           \
		if (owns_operators() && heap_is_enabled())                          \
			return name##_ours(size, second, third);                    \
		return NEXT_OPERATOR(name)(size, second, third);                    \
	}

#define DEFINE_NEW(name) DEFINE_NEW_WITH(name, MTECTL_GRANULE)
#define DEFINE_ALIGNED_NEW(name) DEFINE_NEW_WITH(name, second)

#define DEFINE_DELETE(name)                                          \
	delete_operator name;                                        \
	EXPORT void name(void *pointer, size_t second, size_t third) \
	{                                                            \
		if (owns_operators() && heap_owns(pointer))          \
			release_call(pointer);                       \
		else                                                 \
			NEXT_OPERATOR(name)(pointer, second, third); \
	}

HEAP_NEW_OPERATORS(DEFINE_NEW)
HEAP_ALIGNED_NEW_OPERATORS(DEFINE_ALIGNED_NEW)
HEAP_DELETE_OPERATORS(DEFINE_DELETE)
