/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef FAULT_REPORT_H
#define FAULT_REPORT_H

#include <systemd/sd-json.h>

#include "api/fingerprint.h"
#include "bpf/records.h"
#include "fault/diagnose.h"

#define REPORT_STACKS_MAX (1 << 20)

/* All that is known of a fault before its stacks are symbolised. */
struct evidence {
	struct fault_record record;
	struct diagnosis diagnosis;
	int64_t time;
	uint64_t epoch;
	struct fingerprint follows; /* the bug whose signal was being handled, if any */
};

/* A worker_fn: takes the evidence, and leaves the stacks as JSON text. */
void report_symbolise(const struct target *target, const void *evidence, void *text);
/* The stacks with build ids and offsets only, for when the worker has failed. */
int report_bare_stacks(const struct evidence *evidence, sd_json_variant **stacks);
/* The same for faults that would be symbolised alike. */
uint64_t report_stacks_key(const struct target *target, const struct evidence *evidence);
int report_build(const struct evidence *evidence, sd_json_variant *stacks,
		 sd_json_variant **report);

#endif
