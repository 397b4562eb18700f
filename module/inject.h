/* SPDX-License-Identifier: GPL-2.0-only */
/* MTECTL_CMD_INJECT, once its attributes have been parsed. */
#ifndef MTECTL_INJECT_H
#define MTECTL_INJECT_H

#include "uapi/mtectl.h"

struct task_struct;

struct injection {
	const struct mtectl_setting *setting; /* NULL to leave the mode alone */
	const struct mtectl_mapping *mappings;
	const struct mtectl_patch *patches;
	unsigned int mapping_count; /* at most MTECTL_MAX_MAPPINGS */
	unsigned int patch_count;
};

int inject(struct task_struct *thread, const struct injection *injection);

#endif
