/* SPDX-License-Identifier: GPL-2.0-only */
/* Tag faults that are no bugs. Everything here acts on the current process, and may sleep. */
#ifndef MTECTL_REPAIR_H
#define MTECTL_REPAIR_H

#include <linux/types.h>

struct pt_regs;

enum repair_outcome {
	REPAIR_NONE,	 /* the fault stands */
	REPAIR_DONE,	 /* the access can be made again */
	REPAIR_STRIPPED, /* the same, and it is the first through a stripped pointer */
};

enum repair_outcome repair_sync_fault(struct pt_regs *faulted, unsigned long far);
bool repair_async_fault(void);
void repair_prepare_for_handler(void);

#endif
