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
/* A NULL @setting leaves the mode and the tagged address ABI as they are. */
int module_inject(struct module *module, const struct process *process,
		  const struct mtectl_setting *setting, const struct injection *injection,
		  struct failure *failure);
/* -ENOENT if the hold had ended already. */
int module_release(struct module *module, uint64_t hold);
/* @events has a bit for each enum mtectl_event_kind. It lasts until @module is disconnected. */
int module_listen(struct module *module, uint32_t events);

/* MTECTL_FEATURE_*. These three return 0 if the module does not say. */
uint64_t module_features(struct module *module);
uint64_t module_count_lost(struct module *module);
uint64_t module_count_missed(struct module *module);

#endif
