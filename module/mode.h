/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef MTECTL_MODE_H
#define MTECTL_MODE_H

#include <linux/sched.h>

#include "uapi/mtectl.h"

/*
 * The kernel ignores this bit of thread.mte_ctrl, copies it on clone and
 * clears it on exec, which is just what audit mode needs.
 */
#define MTE_CTRL_AUDIT BIT_ULL(63)

static inline bool mode_is_audit(struct task_struct *thread)
{
	return READ_ONCE(thread->thread.mte_ctrl) & MTE_CTRL_AUDIT;
}

enum mtectl_check mode_of_thread(struct task_struct *thread);
const char *mode_check_setting(struct task_struct *process, const struct mtectl_setting *setting,
			       int *err);
void mode_get(struct task_struct *process, struct mtectl_state *state);
void mode_set(struct task_struct *process, const struct mtectl_setting *setting);
void mode_stop_auditing(void);

int mode_init(void);
void mode_exit(void);

#endif
