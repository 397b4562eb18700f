/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Deals with processes that run on without having been answered, and looks for such processes. */
#ifndef ENFORCE_CATCH_UP_H
#define ENFORCE_CATCH_UP_H

#include "base/job.h"
#include "kernel/process_events.h"

struct catch_up {
	sd_event *event;
	struct job_queues *jobs;
	void *tasks; /* a tsearch() tree, with at most one for each process */
	/* The next scan refreshes every heap, since a new seccomp filter leaves no mark on it. */
	bool has_lost_events;
	sd_event_source *rescan; /* while one is due */
	struct job scan;
	unsigned int scan_needs;
	bool is_scanning, must_scan_again;
	/* Belongs to the scan's job while that runs. */
	struct found_process *found;
	size_t found_count;
};

/* A process_event_fn, for an event that has no hold or whose hold came to nothing. */
void catch_up_add(const struct process_event *event, void *catch_up);
/* Looks through all processes for covered ones without a heap, and for heaps that wait. */
void catch_up_scan(struct catch_up *catch_up);

#endif
