/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Carries faults from the kernel to the recorder. */
#ifndef FAULT_PIPELINE_H
#define FAULT_PIPELINE_H

#include "base/job.h"
#include "fault/recorder.h"
#include "kernel/capture.h"
#include "kernel/module.h"

struct fault_pipeline;

int fault_pipeline_start(sd_event *event, struct job_queues *jobs, struct module *module,
			 struct capture *capture, struct recorder *recorder,
			 struct fault_pipeline **pipeline);
/* Faults that are not stored by then stay in the kernel, for the next daemon. */
void fault_pipeline_stop(struct fault_pipeline *pipeline);

struct backlog {
	size_t pending; /* faults that are not stored yet */
	size_t foreign; /* those of them that wait for the store, or that other users could delay */
	uint64_t dropped; /* all since boot that will never be stored */
};

/* Brings the counts up to date. Faults that @viewer may not see, or not of @pid, are left out. */
struct backlog fault_pipeline_settle(struct fault_pipeline *pipeline, uid_t viewer, int64_t pid);

#endif
