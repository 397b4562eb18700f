/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef STORE_RETENTION_H
#define STORE_RETENTION_H

#include "store/store.h"

/* Both spare each bug's first fault, unless these alone are the largest share. */
int retention_expire(struct store *store, int64_t before, struct failure *failure);
int retention_shrink(struct store *store, int64_t max_size, struct failure *failure);

#endif
