/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef DAEMON_SURVEY_H
#define DAEMON_SURVEY_H

#include "heap/hooks.h"
#include "target.h"
#include "veneer.h"

extern const char *const hook_names[HEAP_HOOK_COUNT];

struct survey {
	/* The address is 0 for a function that the process does not have. */
	struct function_entry functions[HEAP_HOOK_COUNT];
	int err;
	struct failure failure;
};

/* Finds the functions to take over, or says why the process's allocator is not one we know. */
int survey_process(const struct process *process, struct survey *survey, struct failure *failure);

#endif
