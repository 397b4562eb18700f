// SPDX-License-Identifier: MIT
/*
 * C++'s operators new and delete. They stand in for an allocator's own, and for the
 * runtime's unless the program has replaced any: those call each other.
 */
#include "hooks/entry.h"

#define NEXT_OPERATOR(name) NEXT_FOR(name, __builtin_return_address(0))

/* Unused trailing arguments are passed on just as they came. */
typedef void *new_operator(size_t size, size_t second, size_t third);
typedef void delete_operator(void *pointer, size_t second, size_t third);

static inline bool owns_operators(void)
{
	return HEAP_ATTACHED || preload_owns_operators;
}

#define DEFINE_NEW_WITH(name, alignment)                                                    \
	new_operator name;                                                                  \
	static NOINLINE void *name##_slow(size_t size, size_t second, size_t third)         \
	{                                                                                   \
		return (owns_operators() ? allocate(size, alignment, THIS_FRAME) : NULL) ?: \
			       NEXT_OPERATOR(name)(size, second, third);                    \
	}                                                                                   \
	static NOINLINE void *name##_traced(size_t size, size_t second, size_t third)       \
	{                                                                                   \
		void *block;                                                                \
                                                                                            \
		return slot_allocate(size - 1, true, THIS_FRAME, &block) ?                  \
			       block :                                                      \
			       name##_slow(size, second, third);                            \
	}                                                                                   \
	EXPORT void *name(size_t size, size_t second, size_t third)                         \
	{                                                                                   \
		void *block;                                                                \
                                                                                            \
		if (HEAP_ATTACHED && !heap_is_enabled())                                    \
			return NEXT(name)(size, second, third);                             \
		if (alignment <= MTECTL_GRANULE && likely(owns_operators())) {              \
			if (allocate_fast(size, &block))                                    \
				return block;                                               \
			if (size - 1 < heap.mode.traced_limit)                              \
				return name##_traced(size, second, third);                  \
		}                                                                           \
		return name##_slow(size, second, third);                                    \
	}

#define DEFINE_NEW(name) DEFINE_NEW_WITH(name, MTECTL_GRANULE)
#define DEFINE_ALIGNED_NEW(name) DEFINE_NEW_WITH(name, second)

#define DEFINE_DELETE(name)                                                                 \
	delete_operator name;                                                               \
	static NOINLINE void name##_next(void *pointer, size_t second, size_t third)        \
	{                                                                                   \
		NEXT_OPERATOR(name)(pointer, second, third);                                \
	}                                                                                   \
	EXPORT void name(void *pointer, size_t second, size_t third)                        \
	{                                                                                   \
		if (likely(owns_operators() && heap_owns(pointer)))                         \
			release_call(pointer);                                              \
		else                                                                        \
			(HEAP_ATTACHED ? NEXT(name) : name##_next)(pointer, second, third); \
	}

HEAP_NEW_OPERATORS(DEFINE_NEW)
HEAP_ALIGNED_NEW_OPERATORS(DEFINE_ALIGNED_NEW)
HEAP_DELETE_OPERATORS(DEFINE_DELETE)
