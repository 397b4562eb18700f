/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef ATTACH_FIND_HOOKS_H
#define ATTACH_FIND_HOOKS_H

#include "abi/hooks.h"
#include "inspect/veneer.h"
#include "process/target.h"

extern const char *const hook_names[HEAP_HOOK_COUNT];

struct survey {
	/* The address is 0 for a function that the process does not have. */
	struct function_entry functions[HEAP_HOOK_COUNT];
	uint64_t linker_debug; /* the address of _r_debug */
	int err;
	struct failure failure;
};

/*
 * Finds the functions to take over, or says why the process's allocator is not one
 * we know. Unless @force is set, it also does what survey_components() does.
 */
int survey_process(const struct process *process, bool force, struct survey *survey,
		   struct failure *failure);
/* Fails if the process has a component that tags would break. */
int survey_components(const struct process *process, struct failure *failure);

#endif
