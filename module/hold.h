/* SPDX-License-Identifier: GPL-2.0-only */
/* Holds: keeping a process's threads out of user space for a bounded time. */
#ifndef MTECTL_HOLD_H
#define MTECTL_HOLD_H

#include <linux/types.h>

struct hold;
struct task_struct;

enum hold_purpose {
	HOLD_FOR_FAULT,
	HOLD_FOR_EVENT,
	HOLD_FOR_PATCHING, /* hold_release() cannot end it */
};

struct hold *hold_new(enum hold_purpose purpose, unsigned int timeout_ms);
void hold_allow_extension(struct hold *hold, unsigned int limit_ms);
u64 hold_id(const struct hold *hold);
unsigned int hold_remaining_ms(const struct hold *hold);

void hold_threads(struct hold *hold, struct task_struct *process);
int hold_every_thread(struct hold *hold, struct task_struct *process);
bool hold_stop_clock(struct hold *hold);
bool hold_wait(struct hold *hold);
void hold_end(struct hold *hold);

int hold_release(u64 id);
void hold_expire_all(enum hold_purpose purpose);

#endif
