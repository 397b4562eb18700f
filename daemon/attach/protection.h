/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Whether a process is protected, by what the kernel and the process say. Nothing is remembered. */
#ifndef ATTACH_PROTECTION_H
#define ATTACH_PROTECTION_H

#include "abi/header.h"
#include "kernel/module.h"
#include "process/coverage.h"

enum heap_kind {
	HEAP_KIND_NONE,
	HEAP_KIND_OWN, /* the program tags its own memory */
	HEAP_KIND_OURS,
	HEAP_KIND_UNKNOWN, /* the process hangs */
};

struct protection {
	struct mtectl_state state;
	enum heap_kind heap;
	/* With HEAP_KIND_OWN: the tags come from libmtectl, which leaves malloc() alone. */
	bool only_pools;

	/* With HEAP_KIND_OURS. */
	bool is_enabled, has_stacks, heap_only;
	bool is_audited;   /* the heap was told so, whatever the mode is now */
	bool is_requested; /* it was asked to be on, whether or not it is */
	bool from_start;   /* it has been on since before the first allocation */
	bool is_waiting;   /* it is off until protect_refresh() has examined the process */
	bool is_passing_on;
	struct heap_stop stop;
	/* A bit for each of adapters[]: the servers' allocators that are covered, and that could not be. */
	uint64_t covered_allocators, uncovered_allocators;

	bool is_measured;
	struct coverage coverage;
};

/* Measuring walks the process's page tables, which takes as long as its memory is large. */
int protection_read(struct module *module, const struct process *process, bool measure,
		    struct protection *protection, struct failure *failure);
/* Why the process is not protected, or NULL if it is. The text may be @protection's own. */
const char *protection_reason(const struct protection *protection);
/* What the program at @exe hands out itself without tags, or NULL. @exe may be NULL. */
const char *protection_own_memory(const struct protection *protection, const char *exe);

#endif
