/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A process's memory map. */
#ifndef PROCESS_MAPS_H
#define PROCESS_MAPS_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

struct mapping {
	uint64_t start, end, offset;
	uint64_t device, inode;
	bool executable;
	char *name; /* a path, "[stack]" or the like, or NULL */
};

/* The items are in order of address. */
struct maps {
	struct mapping *items;
	size_t count;
};

int maps_read(FILE *file, struct maps *maps);
void maps_free(struct maps *maps);
const struct mapping *maps_find(const struct maps *maps, uint64_t address);
const struct mapping *maps_find_named(const struct maps *maps, const char *name);
/* Claims the free range that is nearest to @near, and returns its address or 0. */
uint64_t maps_reserve(struct maps *maps, uint64_t size, uint64_t near);

#endif
