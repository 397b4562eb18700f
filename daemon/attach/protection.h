/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Whether a process is protected, by what the kernel and the process say. Nothing is remembered. */
#ifndef ATTACH_PROTECTION_H
#define ATTACH_PROTECTION_H

#include "attach/remote_heap.h"
#include "kernel/module.h"
#include "process/coverage.h"

enum heap_kind {
	HEAP_KIND_NONE,
	HEAP_KIND_OWN, /* the program tags its own memory */
	HEAP_KIND_OURS,
	HEAP_KIND_OTHER_VERSION,
	HEAP_KIND_UNKNOWN, /* the process hangs */
};

struct protection {
	struct mtectl_state state;
	enum heap_kind heap;
	uint32_t heap_options;
	uint32_t heap_veto;
	bool is_measured;
	struct coverage coverage;
};

/* Measuring walks the process's page tables, which takes as long as its memory is large. */
int protection_read(struct module *module, const struct process *process, bool measure,
		    struct protection *protection, struct failure *failure);
/* Why the process is not protected, or NULL if it is. */
const char *protection_gap(const struct protection *protection);
/* Why the heap that is in the process cannot be turned on, or NULL. */
const char *protection_obstacle(const struct protection *protection);

/* For use within a visit, by one who goes on to change the heap. */
struct inspection {
	struct protection protection;
	struct target target;
	struct remote_heap heap;
};

#define INSPECTION_NONE ((struct inspection){ .target = TARGET_NONE })

/* The protection's state must be filled in. @access is O_RDONLY or O_RDWR. */
int inspection_open(const struct process *process, int access, struct inspection *inspection,
		    struct failure *failure);
void inspection_close(struct inspection *inspection);

#endif
