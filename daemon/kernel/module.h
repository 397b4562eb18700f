/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The client side of the protocol in module/uapi/mtectl.h. */
#ifndef KERNEL_MODULE_H
#define KERNEL_MODULE_H

#include "base/cleanup.h"
#include "process/process.h"
#include "uapi/mtectl.h"

struct module;

struct injection {
	struct mtectl_mapping mappings[MTECTL_MAX_MAPPINGS];
	struct mtectl_patch patches[MTECTL_MAX_PATCHES];
	size_t mapping_count, patch_count;
};

/* -ENOENT if it is not loaded. */
int module_connect(struct module **module);
void module_disconnect(struct module *module);
DEFINE_CLEANUP(struct module *, module_disconnect)

int module_get(struct module *module, const struct process *process, struct mtectl_state *state,
	       struct failure *failure);
int module_set(struct module *module, const struct process *process, struct mtectl_setting setting,
	       struct failure *failure);
int module_inject(struct module *module, const struct process *process,
		  struct mtectl_setting setting, const struct injection *injection,
		  struct failure *failure);
int module_release(struct module *module, uint64_t hold);
uint64_t module_count_lost(struct module *module);

#endif
