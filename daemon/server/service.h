/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The daemon's varlink service, io.mtectl. */
#ifndef SERVER_SERVICE_H
#define SERVER_SERVICE_H

#include "enforce/policy_manager.h"
#include "fault/pipeline.h"

struct service;

/* The parts of the daemon that answer the methods. */
struct service_backend {
	struct job_queues *jobs;
	struct recorder *recorder;
	struct policy_manager *policy;
	struct fault_pipeline *const *pipeline; /* points to NULL while the host is unable */
	/* Gives a bit for each mode that works, or fails with why nothing can be protected. */
	int (*get_modes)(void *data, unsigned int *modes, struct failure *failure);
	void *data;
};

int service_start(sd_event *event, const struct service_backend *backend, struct service **service);
void service_stop(struct service *service);
/* Answers the calls of Wait. */
void service_wake_waiters(struct service *service);

#endif
