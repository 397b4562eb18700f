/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The paths and the unit in a fault's record. */
#ifndef KERNEL_RECORD_NAMES_H
#define KERNEL_RECORD_NAMES_H

#include "bpf/records.h"
#include "process/target.h"

/* As the process saw it. The caller frees these. */
char *record_exe(const struct fault_record *record);
char *record_cgroup(const struct fault_record *record);
/* Points into @record. NULL if the process is in no unit. */
const char *record_unit(const struct fault_record *record);
/* The code on the stack, for a process that could not be examined. No file is opened. */
void record_target(const struct fault_record *record, struct target *target);

#endif
