/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef DAEMON_H
#define DAEMON_H

#include "export/journal.h"
#include "export/metrics.h"
#include "fault/pipeline.h"
#include "kernel/exec_watch.h"
#include "server/clients.h"
#include "server/waiters.h"

struct daemon {
	sd_event *event;
	struct job_queues *jobs;
	struct clients *clients;
	struct recorder recorder;
	struct journal journal;
	struct waiters waiters;
	struct policy policy;
	bool policy_is_stale; /* the files say something else, and were refused */
	struct metrics *metrics;
	struct exec_watch *exec_watch;
	/* These are set once the host is able; see daemon_ready(). */
	struct module *module;
	struct capture *capture;
	struct fault_pipeline *pipeline;
	unsigned int modes;
};

void daemon_open(struct daemon *daemon);
/* Connects to the kernel unless that is done, so that a module loaded later is noticed. */
int daemon_ready(struct daemon *daemon, struct failure *failure);
void daemon_close(struct daemon *daemon);

#endif
