/* SPDX-License-Identifier: MIT */
/* Freed large blocks wait here before reuse. The caller holds the lock of large.c. */
#ifndef HEAP_QUARANTINE_H
#define HEAP_QUARANTINE_H

#include "heap/control.h"

/* Older blocks may leave, or lose their memory, to stay within a share of @live_bytes. */
void quarantine_add(struct heap_extent *extent, uint32_t options, size_t live_bytes);
/* One of about @size that has waited long enough, or NULL. It still traps. */
struct heap_extent *quarantine_take(size_t size);
/* To be called for each large allocation. */
void quarantine_age(void);
void quarantine_empty(void);
/* This one needs no lock. */
bool quarantine_has_sealed(void);

#endif
