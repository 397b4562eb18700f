/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What is known of a fault, and the report that is made of it. */
#ifndef FAULT_REPORT_H
#define FAULT_REPORT_H

#include <systemd/sd-json.h>

#include "api/fingerprint.h"
#include "bpf/records.h"
#include "fault/diagnose.h"

/* A change to struct fault_notes or struct diagnosis that keeps the size needs a new number here. */
#define NOTES_LAYOUT (1 << 16 | sizeof(struct fault_notes))

/* What the daemon adds to a record. It is kept in the kernel too, for the next daemon. */
struct fault_notes {
	uint32_t layout;
	bool is_announced;
	int64_t boot_time; /* by the wall clock, when the record was first seen */
	struct diagnosis diagnosis;
};

/* All that is known of a fault before its stacks are symbolised. */
struct evidence {
	struct fault_record record;
	struct fault_notes notes;
	uint64_t epoch;
	struct fingerprint follows; /* the bug whose signal was being handled, if any */
};

/* @stacks is from stacks_symbolise() or stacks_bare(). */
int report_build(const struct evidence *evidence, sd_json_variant *stacks,
		 sd_json_variant **report);

#endif
