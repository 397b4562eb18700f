/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef MTECTL_INJECT_H
#define MTECTL_INJECT_H

#include "uapi/mtectl.h"

struct task_struct;

struct injection {
	struct mtectl_setting setting;
	unsigned int mapping_count;
	unsigned int patch_count;
	struct mtectl_mapping mappings[MTECTL_MAX_MAPPINGS];
	struct mtectl_patch patches[MTECTL_MAX_PATCHES];
};

int inject(struct task_struct *thread, const struct injection *injection);

#endif
