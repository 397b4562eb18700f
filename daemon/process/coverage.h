/* SPDX-License-Identifier: GPL-2.0-or-later */
/* How much of a process's data tags protect. */
#ifndef PROCESS_COVERAGE_H
#define PROCESS_COVERAGE_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "inspect/adapter.h"

/* What our heap says of itself, or all 0. */
struct heap_shape {
	uint64_t large_start, large_end;
	uint64_t carvable_bytes;
};

/* In bytes that are resident or swapped. Mapped files do not count. */
struct coverage {
	uint64_t tagged;
	/* All the rest, of which the last two are parts. */
	uint64_t uncovered;
	uint64_t large, shared;
};

/* @server is the adapter of the program, or NULL. */
struct coverage coverage_measure(FILE *smaps, struct heap_shape heap, const struct adapter *server);
/* Whether any mapping is PROT_MTE. */
bool coverage_has_tags(FILE *smaps);

#endif
