/* SPDX-License-Identifier: MIT */
/* The part of jemalloc's interface that has hooks; see jemalloc(3). */
#ifndef HOOKS_JEMALLOC_H
#define HOOKS_JEMALLOC_H

#include <stddef.h>

#define MALLOCX_ZERO 0x40
#define MALLOCX_TCACHE_MASK 0xfff00
#define MALLOCX_TCACHE_NONE 0x100
#define MALLOCX_ARENA(index) (((int)(index) + 1) << 20)

static inline size_t mallocx_alignment(int flags)
{
	return (size_t)1 << (flags & 0x3f);
}

/* 0 lets jemalloc choose; otherwise the arena's index plus 1. */
static inline unsigned int mallocx_arena(int flags)
{
	return (unsigned int)flags >> 20;
}

void *mallocx(size_t size, int flags);
void *rallocx(void *pointer, size_t size, int flags);
size_t xallocx(void *pointer, size_t size, size_t extra, int flags);
size_t sallocx(const void *pointer, int flags);
void dallocx(void *pointer, int flags);
void sdallocx(void *pointer, size_t size, int flags);
size_t nallocx(size_t size, int flags);
int mallctl(const char *name, void *old, size_t *old_size, void *new, size_t new_size);
int mallctlnametomib(const char *name, size_t *mib, size_t *length);
int mallctlbymib(const size_t *mib, size_t length, void *old, size_t *old_size, void *new,
		 size_t new_size);

/* The answer to "experimental.utilization.batch_query", for each block. */
struct jemalloc_slab_use {
	size_t free_regions, regions, size;
};

/* The answer to "experimental.utilization.query". */
struct jemalloc_bin_use {
	void *current_slab;
	struct jemalloc_slab_use slab;
	size_t free_regions, regions;
};

/* Not jemalloc's: what jemalloc.c does for jemalloc_ctl.c. An arena is as from mallocx_arena(). */
unsigned int jemalloc_arena_asked_for(const void *pointer);
void jemalloc_forget_arena(size_t index);
void jemalloc_leave_arenas_alone(void);

#endif
