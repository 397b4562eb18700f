/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef DAEMON_PROTECT_H
#define DAEMON_PROTECT_H

#include "coverage.h"
#include "module.h"
#include "setting.h"

enum heap_kind {
	HEAP_KIND_NONE,
	HEAP_KIND_OWN, /* the program tags its own memory */
	HEAP_KIND_OURS,
	HEAP_KIND_OTHER_VERSION,
};

/* What the kernel and the process itself say. Nothing is remembered. */
struct protection {
	struct mtectl_state state;
	enum heap_kind heap;
	uint32_t heap_options;
	uint32_t heap_veto;
	struct heap_shape heap_shape;
};

int protection_read(struct module *module, const struct process *process,
		    struct protection *protection, struct failure *failure);
/* Why the process is not protected, or NULL if it is. */
const char *protection_gap(const struct protection *protection);

int protect_enable(struct module *module, const struct process *process, struct setting setting,
		   struct failure *failure);
int protect_disable(struct module *module, const struct process *process, struct failure *failure);

#endif
