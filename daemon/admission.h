/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Applies the policy in force to processes that nobody is waiting for, as errands. */
#ifndef DAEMON_ADMISSION_H
#define DAEMON_ADMISSION_H

#include "daemon.h"

/* An arrival_fn that takes the daemon. With 0, all processes that have no heap yet. */
void admission_consider(pid_t pid, void *daemon);
/* Changes all processes under @rule, one of the policy in force. @why must be a constant. */
void admission_apply_rule(struct daemon *daemon, const struct rule *rule, const char *why);
/* To be called before processes are changed for another policy. */
void admission_revise(void);

#endif
