/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Notices processes that run a program, or enter a cgroup, that a rule names. */
#ifndef KERNEL_EXEC_WATCH_H
#define KERNEL_EXEC_WATCH_H

#include <systemd/sd-event.h>

#include "policy/policy.h"

struct exec_watch;

/* Called once the process has had time to load its libraries; with 0 if too many came at once. */
typedef void (*exec_watch_fn)(pid_t pid, void *data);

int exec_watch_start(sd_event *event, exec_watch_fn function, void *data,
		     struct exec_watch **exec_watch);
void exec_watch_stop(struct exec_watch *exec_watch);
int exec_watch_set_policy(struct exec_watch *exec_watch, const struct policy *policy);

#endif
