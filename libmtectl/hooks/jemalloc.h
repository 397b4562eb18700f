/* SPDX-License-Identifier: MIT */
/* The part of jemalloc's interface that handles blocks; see jemalloc(3). */
#ifndef HOOKS_JEMALLOC_H
#define HOOKS_JEMALLOC_H

#include <stddef.h>

#define MALLOCX_ZERO 0x40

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

#endif
