/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef FAULT_DIAGNOSE_POOL_H
#define FAULT_DIAGNOSE_POOL_H

#include "fault/diagnose.h"

/* Leaves @diagnosis alone unless the fault is in a pool. What it reads may be corrupt. */
void diagnose_pool(const struct target *target, const struct mtectl_fault *fault,
		   struct diagnosis *diagnosis);

#endif
