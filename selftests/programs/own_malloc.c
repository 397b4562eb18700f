// SPDX-License-Identifier: GPL-2.0-or-later
/* An allocator that mtectl does not know, to preload or to link in. */
#include <stdlib.h>
#include <string.h>

static _Alignas(16) char arena[1 << 22];
static size_t used;

void *malloc(size_t size)
{
	char *block = arena + used;

	used += (size + 15) & ~15UL;
	return used <= sizeof(arena) / 2 ? block : NULL;
}

void free(void *pointer)
{
}

void *calloc(size_t count, size_t size)
{
	return malloc(count * size);
}

void *realloc(void *pointer, size_t size)
{
	void *block = malloc(size);

	return pointer && block ? memmove(block, pointer, size) : block;
}
