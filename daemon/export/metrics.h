/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The page of metrics, in Prometheus's text format. */
#ifndef EXPORT_METRICS_H
#define EXPORT_METRICS_H

#include "enforce/policy_manager.h"
#include "fault/pipeline.h"

struct metrics_sources {
	struct recorder *recorder;
	const struct policy_manager *policy;
	struct fault_pipeline *const *pipeline; /* points to NULL while the host is unable */
};

/* The part about faults and the daemon, which must be written in the loop. */
void metrics_write(const struct metrics_sources *sources, FILE *out);
/* The part about processes, which reads each of them, and so must be written in a job. */
void metrics_write_processes(FILE *out);

#endif
