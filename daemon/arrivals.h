/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Notices processes that run a program, or enter a cgroup, that a rule names. */
#ifndef DAEMON_ARRIVALS_H
#define DAEMON_ARRIVALS_H

#include <systemd/sd-event.h>

#include "policy.h"

struct arrivals;

/* Called once the process has had time to load its libraries; with 0 if too many came at once. */
typedef void (*arrival_fn)(pid_t pid, void *data);

int arrivals_start(sd_event *event, arrival_fn function, void *data, struct arrivals **arrivals);
void arrivals_stop(struct arrivals *arrivals);
int arrivals_watch(struct arrivals *arrivals, const struct policy *policy);

#endif
