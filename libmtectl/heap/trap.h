/* SPDX-License-Identifier: MIT */
/* Makes any access to a freed large block fault, by its tags or by sealing its pages. */
#ifndef HEAP_TRAP_H
#define HEAP_TRAP_H

#include "heap/control.h"

#define AUDIT_TAGGED_SIZE (4UL << 20)

void trap_set(struct heap_extent *extent, uint32_t options);
/* Gives the block's memory back, and keeps it trapping if @options allow. */
void trap_shed(struct heap_extent *extent, uint32_t options);
/* Makes the extent accessible, zero and untagged. If it cannot be, it is lost. */
bool trap_clear(struct heap_extent *extent, bool for_reuse);
void trap_set_fences(struct heap_extent *extent, bool wanted);

#endif
