/* SPDX-License-Identifier: MIT */
/*
 * The functions of libc and of allocators that have hooks. Adapters look them up by these lists,
 * and each has a slot in the table of originals that a hook is given.
 */
#ifndef HOOKS_SLOTS_H
#define HOOKS_SLOTS_H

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
/* _r_debug is not patched. The hook only wants its address. */
#define HEAP_LINKER_HOOKS(X) X(_r_debug) X(_dl_debug_state)

#define HEAP_LIBC_HOOKS(X) \
	X(_Fork) X(pthread_create) X(__call_tls_dtors) X(madvise) X(mlock) X(mlock2) \
	X(__errno_location) X(syscall) X(mmap) X(munmap) X(mremap) X(shmat) X(shmdt) X(prctl) X(ioctl) \
	X(read) X(siglongjmp) X(__longjmp_chk)

/*
 * The preloaded heap also exports these, except the two for mibs. They are patched in this order,
 * so that whatever can be handed one of our blocks knows about them before anything hands one out.
 */
#define HEAP_BLOCK_HOOKS(X) \
	X(free) X(free_sized) X(free_aligned_sized) X(dallocx) X(sdallocx) HEAP_DELETE_OPERATORS(X) \
	X(malloc_usable_size) X(sallocx) X(nallocx) X(xallocx) \
	X(mallctlnametomib) X(mallctlbymib) X(mallctl) \
	X(realloc) X(rallocx) \
	X(calloc) X(mallocx) X(memalign) X(aligned_alloc) X(posix_memalign) X(valloc) X(pvalloc) \
	HEAP_NEW_OPERATORS(X) HEAP_ALIGNED_NEW_OPERATORS(X) \
	X(malloc)

#define HEAP_ALLOCATOR_HOOKS(X) X(malloc_trim) X(mallinfo) X(mallinfo2) HEAP_BLOCK_HOOKS(X)
/* clang-format on */

#define HOOK_SLOT(name) NEXT_##name,
#define HOOK_NAME(name) #name,

/* An adapter that uses these hooks numbers its own from COMMON_SLOTS. */
enum hook_slot {
	HEAP_ALLOCATOR_HOOKS(HOOK_SLOT)
	HEAP_LIBC_HOOKS(HOOK_SLOT) HEAP_LINKER_HOOKS(HOOK_SLOT) COMMON_SLOTS
};

#endif
