/* SPDX-License-Identifier: GPL-2.0-only */
/* MTECTL_IOC_COPY. */
#ifndef MTECTL_COPY_H
#define MTECTL_COPY_H

#include <linux/compiler_types.h>

#include "uapi/mtectl.h"

int copy_batch(const struct mtectl_batch __user *argument);

#endif
