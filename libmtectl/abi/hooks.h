/* SPDX-License-Identifier: MIT */
/*
 * The functions that the heap takes over, shared with the daemon.
 *
 * Attaching patches them in this order, so that whatever can be handed one of
 * our blocks knows about them before anything hands one out.
 */
#ifndef ABI_HOOKS_H
#define ABI_HOOKS_H

/* Where the original is looked for. */
enum heap_provider {
	HEAP_IN_ALLOCATOR,
	HEAP_IN_LIBC,
	HEAP_IN_LINKER,
	HEAP_PROVIDER_COUNT
};

#define HEAP_DELETE_OPERATORS(X)               \
	X(_ZdlPv)                              \
	X(_ZdaPv)                              \
	X(_ZdlPvm)                             \
	X(_ZdaPvm)                             \
	X(_ZdlPvRKSt9nothrow_t)                \
	X(_ZdaPvRKSt9nothrow_t)                \
	X(_ZdlPvSt11align_val_t)               \
	X(_ZdaPvSt11align_val_t)               \
	X(_ZdlPvmSt11align_val_t)              \
	X(_ZdaPvmSt11align_val_t)              \
	X(_ZdlPvSt11align_val_tRKSt9nothrow_t) \
	X(_ZdaPvSt11align_val_tRKSt9nothrow_t)

#define HEAP_NEW_OPERATORS(X) X(_Znwm) X(_Znam) X(_ZnwmRKSt9nothrow_t) X(_ZnamRKSt9nothrow_t)

#define HEAP_ALIGNED_NEW_OPERATORS(X)         \
	X(_ZnwmSt11align_val_t)               \
	X(_ZnamSt11align_val_t)               \
	X(_ZnwmSt11align_val_tRKSt9nothrow_t) \
	X(_ZnamSt11align_val_tRKSt9nothrow_t)

/* clang-format off */
#define HEAP_HOOKS_IN(ALLOCATOR, LIBC, LINKER) \
	LINKER(_dl_debug_state) \
	LIBC(_Fork) LIBC(pthread_create) LIBC(__call_tls_dtors) LIBC(madvise) \
	ALLOCATOR(free) ALLOCATOR(free_sized) ALLOCATOR(free_aligned_sized) \
	ALLOCATOR(dallocx) ALLOCATOR(sdallocx) HEAP_DELETE_OPERATORS(ALLOCATOR) \
	ALLOCATOR(malloc_usable_size) ALLOCATOR(sallocx) ALLOCATOR(nallocx) ALLOCATOR(xallocx) \
	ALLOCATOR(mallctl) ALLOCATOR(malloc_trim) ALLOCATOR(mallinfo2) \
	ALLOCATOR(realloc) ALLOCATOR(rallocx) \
	ALLOCATOR(calloc) ALLOCATOR(mallocx) ALLOCATOR(memalign) ALLOCATOR(aligned_alloc) \
	ALLOCATOR(posix_memalign) ALLOCATOR(valloc) ALLOCATOR(pvalloc) \
	HEAP_NEW_OPERATORS(ALLOCATOR) HEAP_ALIGNED_NEW_OPERATORS(ALLOCATOR) \
	ALLOCATOR(malloc)
#define HEAP_HOOKS(X) HEAP_HOOKS_IN(X, X, X)

/* PCRE2's, with the bytes in a code unit. Our functions for these are called jit_NAME. */
#define HEAP_JIT_HOOKS(X) \
	X(pcre2_jit_match_8, 1) X(pcre2_jit_match_16, 2) X(pcre2_jit_match_32, 4) \
	X(php_pcre2_jit_match, 1)

/* Of a second allocator; see bundled.h. Our functions for these are called bundled_NAME. */
#define HEAP_BUNDLED_HOOKS(X) \
	X(free) X(free_default) X(free_sized) X(free_aligned_sized) X(free_with_usize) \
	X(dallocx) X(sdallocx) \
	X(malloc_usable_size) X(sallocx) X(nallocx) X(xallocx) X(get_defrag_hint) X(mallctl) \
	X(realloc) X(realloc_with_usize) X(rallocx) \
	X(calloc) X(calloc_with_usize) X(mallocx) X(memalign) X(aligned_alloc) X(posix_memalign) \
	X(valloc) X(pvalloc) X(malloc_with_usize) X(malloc_default) X(malloc)
/* clang-format on */

#define HEAP_HOOK_ID(name) HOOK_##name,
#define HEAP_JIT_HOOK_ID(name, unit) HOOK_jit_##name,
#define HEAP_BUNDLED_HOOK_ID(name) HOOK_bundled_##name,

enum heap_hook {
	HEAP_HOOKS(HEAP_HOOK_ID)
	HEAP_JIT_HOOKS(HEAP_JIT_HOOK_ID) HEAP_BUNDLED_HOOKS(HEAP_BUNDLED_HOOK_ID) HEAP_HOOK_COUNT
};

/* From here on they may be in any object, and are always patched, never interposed. */
#define HEAP_FIRST_OPTIONAL HEAP_FIRST_JIT
#define HEAP_FIRST_JIT HOOK_jit_pcre2_jit_match_8
#define HEAP_FIRST_BUNDLED HOOK_bundled_free

#endif
