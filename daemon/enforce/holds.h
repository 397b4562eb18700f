/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Answers the processes that the module holds at an exec, a library load or a new seccomp filter. */
#ifndef ENFORCE_HOLDS_H
#define ENFORCE_HOLDS_H

#include "base/job.h"
#include "kernel/process_events.h"

struct holds;

/* Gets the events that were released without having been dealt with, for another try. */
int holds_new(sd_event *event, struct job_queues *jobs, process_event_fn on_failure, void *data,
	      struct holds **holds);
/* Sees to it that @event's hold is released, whatever happens. */
void holds_add(struct holds *holds, const struct process_event *event);
bool holds_are_pending(const struct holds *holds);

#endif
