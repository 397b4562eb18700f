/* SPDX-License-Identifier: MIT */
/* Freed large blocks wait here before reuse, and any access to them faults. */
#ifndef HEAP_QUARANTINE_H
#define HEAP_QUARANTINE_H

#include "heap/control.h"

/* What has to be cleared before a freed extent is used again. */
enum contents {
	CONTENTS_NONE,
	CONTENTS_EDGES,	  /* the pages with the guards, which the next block needs again */
	CONTENTS_DENSE,	  /* all of it, and zeroing is cheaper than faulting it back in */
	CONTENTS_UNKNOWN, /* all of it, but it may be mostly absent */
};

/* These need no lock, only an extent that no other thread can reach. */
void trap_set(struct heap_extent *extent, uint32_t options, size_t live_bytes);
/* Makes the extent accessible, zero and untagged. If it cannot be, it is lost. */
bool trap_clear(struct heap_extent *extent, bool for_reuse);
void trap_set_fences(struct heap_extent *extent, bool wanted);
/* Whether some block traps by a page fault, which audit mode cannot let through. */
bool quarantine_has_page_traps(void);

/* The caller of the rest holds LOCK_LARGE. */

/* Blocks may leave, or lose their memory, to stay within limits that grow with @live_bytes. */
void quarantine_add(struct heap_extent *extent, uint32_t options, size_t live_bytes);
/* One of about @size that has waited long enough, or NULL. It is mapped, but may still trap. */
struct heap_extent *quarantine_take(size_t size);
/* To be called for each large allocation. */
void quarantine_age(void);
void quarantine_empty(void);

#endif
