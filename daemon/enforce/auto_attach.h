/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Applies the policy in force to processes that nobody is waiting for, as jobs. */
#ifndef ENFORCE_AUTO_ATTACH_H
#define ENFORCE_AUTO_ATTACH_H

#include "daemon.h"

/* An exec_watch_fn that takes the daemon. With 0, all processes that have no heap yet. */
void auto_attach_consider(pid_t pid, void *daemon);
/* Changes all processes under @rule, one of the policy in force. @why must be a constant. */
void auto_attach_apply_rule(struct daemon *daemon, const struct rule *rule, const char *why);
/* To be called before processes are changed for another policy. */
void auto_attach_revise(void);

#endif
