/* SPDX-License-Identifier: GPL-2.0-only */
/* Sees tag faults and accesses to freed large blocks, and reports them. */
#ifndef MTECTL_FAULT_H
#define MTECTL_FAULT_H

#include <linux/types.h>

u64 fault_count_lost(void);

int fault_init(void);
void fault_exit(void);

#endif
