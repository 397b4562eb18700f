/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The work that must be done while the module holds a process for its fault. */
#ifndef FAULT_EXAMINE_H
#define FAULT_EXAMINE_H

#include "fault/report.h"
#include "kernel/module.h"
#include "process/worker.h"

/* What one user's faults share, so that a burst of them pays for it once. Starts as zeros. */
struct examiner {
	struct module *module;
	struct worker worker;
	uid_t owner; /* of the processes that the worker has read */
};

/*
 * Diagnoses the fault, opens the code on its stacks into @target, and lets the process go. If the
 * process is no longer held, this changes neither @evidence nor @target. It blocks, as does
 * examiner_close().
 */
void examine(struct examiner *examiner, struct evidence *evidence, struct target *target);
void examiner_close(struct examiner *examiner);

#endif
