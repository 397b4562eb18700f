/* SPDX-License-Identifier: GPL-2.0-or-later */
/* How much of a process's data tags protect. */
#ifndef PROCESS_COVERAGE_H
#define PROCESS_COVERAGE_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* What our heap says of itself, or all 0. */
struct heap_shape {
	uint64_t large_start, large_end;
	uint64_t carvable_bytes;
};

/* A server that is known to carve up memory itself. */
struct custom_allocator {
	const char *program;
	const char *memory;
	bool in_small_blocks;
};

/* In bytes that are resident or swapped. Mapped files do not count. */
struct coverage {
	uint64_t tagged;
	/* All the rest, of which the last two are parts. */
	uint64_t uncovered;
	uint64_t large, shared;
};

/* @exe may be NULL, and so may the result. */
const struct custom_allocator *custom_allocator_find(const char *exe);
struct coverage coverage_measure(FILE *smaps, struct heap_shape heap,
				 const struct custom_allocator *allocator);
/* Whether any mapping is PROT_MTE. */
bool coverage_has_tags(FILE *smaps);

#endif
