/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef ATTACH_REMOTE_HEAP_H
#define ATTACH_REMOTE_HEAP_H

#include "abi/layout.h"
#include "process/target.h"

/* Our heap in another process. The pointers in @control are that process's. */
struct remote_heap {
	uint64_t address;
	struct heap_control control;
};

bool is_heap_library(const char *path);
/* -ENOENT if there is none, -EPROTO if it is of another version. */
int remote_heap_find(const struct target *target, struct remote_heap *heap);
bool remote_heap_switch(const struct target *target, const struct remote_heap *heap,
			uint32_t options);

#endif
