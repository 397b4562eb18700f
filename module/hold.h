/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef MTECTL_HOLD_H
#define MTECTL_HOLD_H

#include <linux/types.h>

struct hold;
struct task_struct;

struct hold *hold_new(u64 id);
void hold_threads(struct hold *hold, struct task_struct *process);
void hold_wait(struct hold *hold);
void hold_end(struct hold *hold);
int hold_release(u64 id);

#endif
