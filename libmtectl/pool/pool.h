/* SPDX-License-Identifier: MIT */
/* A pool's memory, for the code that changes frames and for views. */
#ifndef POOL_POOL_H
#define POOL_POOL_H

#include <stdbool.h>
#include <sys/mman.h>

#include "abi/pool_layout.h"

#ifndef PROT_MTE
#define PROT_MTE 0
#endif
#define READ_WRITE (PROT_READ | PROT_WRITE)

/* Maps a pool and its tables. @options are not checked, because a view has any frame size. */
int pool_map(const struct mtectl_pool_options *options, bool tagged, struct mtectl_pool **pool);
void pool_unmap(struct mtectl_pool *pool);
/* Replaces the memory of all frames. @fd is -1 for zeroes. */
int pool_remap_frames(const struct mtectl_pool *pool, int prot, int fd);
/* Gives back whole pages. Those of a shared pool may keep their tags. */
int pool_discard_pages(const struct mtectl_pool *pool, uintptr_t address, size_t size);

static inline size_t round_up(size_t size, size_t power_of_two)
{
	return (size + power_of_two - 1) & -power_of_two;
}

static inline bool pool_is_tagged(const struct mtectl_pool *pool)
{
	return pool->features & MTECTL_HAS_TAGS;
}

/* Gives a range the tag of @pointer, and zeroes it if asked. An untagged pool only zeroes. */
void pool_tag_range(const struct mtectl_pool *pool, uintptr_t pointer, size_t size, bool zero);

#endif
