/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Keeps the daemon's store within its limits of age and size. */
#ifndef STORE_RETENTION_H
#define STORE_RETENTION_H

#include "store/store.h"

/*
 * Call this before store_add(), in the same transaction. @boot_time is when the host booted, by the
 * wall clock as it was set when the fault got its time.
 */
int retention_note_clock(struct store *store, int64_t boot_time, struct failure *failure);
/* Spares each bug's first fault. @max_age is in microseconds. */
int retention_expire(struct store *store, int64_t max_age, struct failure *failure);
/* Spares each bug's first fault too, unless the user who takes the most room has no others. */
int retention_shrink(struct store *store, int64_t max_size, struct failure *failure);

#endif
