/* SPDX-License-Identifier: MIT */
#ifndef POOL_MEMORY_H
#define POOL_MEMORY_H

#include <stdbool.h>
#include <sys/mman.h>

#include "abi/pool_layout.h"

#ifndef PROT_MTE
#define PROT_MTE 0
#endif

/* Maps a pool and its tables. @options are valid, but for the frame size, which may be any. */
int memory_map(const struct mtectl_pool_options *options, bool tagged, struct mtectl_pool **pool);
void memory_unmap(struct mtectl_pool *pool);
/* Replaces the memory of all frames. @fd is -1 for zeroes. */
int memory_replace(const struct mtectl_pool *pool, int rights, int fd);
/* Gives back whole pages. Those of a shared pool may keep their tags. */
int memory_discard(const struct mtectl_pool *pool, uintptr_t address, size_t size);

static inline size_t round_up(size_t size, size_t power_of_two)
{
	return (size + power_of_two - 1) & -power_of_two;
}

static inline bool is_tagged(const struct mtectl_pool *pool)
{
	return pool->features & MTECTL_HAS_TAGS;
}

/* Gives memory the tag of @pointer. */
void memory_tag(const struct mtectl_pool *pool, uintptr_t pointer, size_t size, bool zero);

#endif
