// SPDX-License-Identifier: MIT
/*
 * C++'s operators new and delete. An allocator's own are patched. The preloaded heap also takes the
 * place of the C++ runtime's, unless the program has replaced one of them: the runtime's operators
 * call each other, so the replacement must still be reached through them.
 */
#include "hooks/entry.h"

/* Unused trailing arguments are passed on just as they came. */
typedef void *new_operator(size_t size, size_t second, size_t third);
typedef void delete_operator(void *pointer, size_t second, size_t third);

#if HEAP_ATTACHED
#define EXPORT_OPERATOR(type, name, first_type)
#else
#define EXPORT_OPERATOR(type, name, first_type)                                                   \
	VISIBLE type name(first_type first, size_t second, size_t third)                          \
	{                                                                                         \
		const uintptr_t *next = preload_next;                                             \
                                                                                                  \
		return likely(preload_owns_operators) ? hook_##name(first, second, third, next) : \
							NEXT(name)(first, second, third);         \
	}
#endif

#define NEW_PARAMETERS size_t size, size_t second, size_t third, const uintptr_t *next

#define DEFINE_NEW_WITH(name, alignment)                                                         \
	new_operator name;                                                                       \
	static NOINLINE void *name##_slow(NEW_PARAMETERS)                                        \
	{                                                                                        \
		return allocate(size, alignment, THIS_FRAME) ?: NEXT(name)(size, second, third); \
	}                                                                                        \
	static NOINLINE void *name##_traced(NEW_PARAMETERS)                                      \
	{                                                                                        \
		void *block;                                                                     \
                                                                                                 \
		if (slot_allocate(size - 1, true, THIS_FRAME, &block))                           \
			return block;                                                            \
		return name##_slow(size, second, third, next);                                   \
	}                                                                                        \
	MTECTL_INLINE void *hook_##name(NEW_PARAMETERS)                                          \
	{                                                                                        \
		void *block;                                                                     \
                                                                                                 \
		if (HEAP_ATTACHED && !heap_is_enabled())                                         \
			return NEXT(name)(size, second, third);                                  \
		if (alignment <= MTECTL_GRANULE) {                                               \
			if (allocate_fast(size, &block))                                         \
				return block;                                                    \
			if (size - 1 < heap.mode.traced_limit)                                   \
				return name##_traced(size, second, third, next);                 \
		}                                                                                \
		return name##_slow(size, second, third, next);                                   \
	}                                                                                        \
	HOOK(name, 3);                                                                           \
	EXPORT_OPERATOR(void *, name, size_t)

#define DEFINE_NEW(name) DEFINE_NEW_WITH(name, MTECTL_GRANULE)
#define DEFINE_ALIGNED_NEW(name) DEFINE_NEW_WITH(name, second)

#define DEFINE_DELETE(name)                                                        \
	delete_operator name;                                                      \
	MTECTL_INLINE void hook_##name(void *pointer, size_t second, size_t third, \
				       const uintptr_t *next)                      \
	{                                                                          \
		if (likely(heap_owns(pointer)))                                    \
			release_call(pointer);                                     \
		else                                                               \
			NEXT(name)(pointer, second, third);                        \
	}                                                                          \
	HOOK(name, 3);                                                             \
	EXPORT_OPERATOR(void, name, void *)

HEAP_NEW_OPERATORS(DEFINE_NEW)
HEAP_ALIGNED_NEW_OPERATORS(DEFINE_ALIGNED_NEW)
HEAP_DELETE_OPERATORS(DEFINE_DELETE)
