/* SPDX-License-Identifier: GPL-2.0-only */
/* The tag check mode of whole processes, and what else the module notes in a thread. */
#ifndef MTECTL_MODE_H
#define MTECTL_MODE_H

#include <linux/sched.h>

#include "uapi/mtectl.h"

/*
 * The kernel ignores the upper half of thread.mte_ctrl, copies it on clone and
 * clears it on exec, which is just what these need.
 */
#define MTE_CTRL_AUDIT BIT_ULL(63)
/* As the flags of struct mtectl_state. */
#define MTE_CTRL_UNANSWERED BIT_ULL(62)
#define MTE_CTRL_STRIPPED BIT_ULL(61)
/* Between an exec event and the first load call, and for how many ms it may yet be held. */
#define MTE_CTRL_STARTING BIT_ULL(60)
#define MTE_CTRL_START_BUDGET GENMASK_ULL(59, 48)
/* The thread has had SIGSEGV for a bug in our heap's memory. */
#define MTE_CTRL_FAULTED BIT_ULL(47)
/* The mode was made sync because a discard caused an asynchronous fault. */
#define MTE_CTRL_REPAIRED BIT_ULL(46)

static inline bool mode_is_audit(struct task_struct *thread)
{
	return READ_ONCE(thread->thread.mte_ctrl) & MTE_CTRL_AUDIT;
}

static inline bool mode_has_note(u64 note)
{
	return READ_ONCE(current->thread.mte_ctrl) & note;
}

enum mtectl_check mode_of_thread(struct task_struct *thread);
int mode_check_setting(struct task_struct *process, const struct mtectl_setting *setting,
		       const char **reason);
void mode_get(struct task_struct *process, struct mtectl_state *state);
void mode_set(struct task_struct *process, const struct mtectl_setting *setting);
void mode_stop_auditing(void);

/* These act on the current process or thread. A @note is an MTE_CTRL_* bit to set, or 0. */
bool mode_stop_checks(u64 note);
void mode_make_sync(u64 note);
void mode_note_process(u64 note);
void mode_note_thread(u64 note);
bool mode_is_starting(unsigned int *budget_ms);
void mode_set_starting(bool is_starting, unsigned int budget_ms);

int mode_init(void);
void mode_exit(void);

#endif
