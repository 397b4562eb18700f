/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Applies the policy in force to processes that start, or that are found running unprotected. */
#ifndef ENFORCE_AUTO_ATTACH_H
#define ENFORCE_AUTO_ATTACH_H

#include "base/job.h"
#include "policy/policy.h"

struct auto_attach;

int auto_attach_new(sd_event *event, struct job_queues *jobs, struct auto_attach **auto_attach);
void auto_attach_free(struct auto_attach *auto_attach);
/* Has the kernel report the starts that @policy may cover. Logs its own failure. */
void auto_attach_watch(struct auto_attach *auto_attach, const struct policy *policy);
/* Looks through all processes, in the background. */
void auto_attach_scan(struct auto_attach *auto_attach);

#endif
