/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which of the checking modes this CPU really has. */
#ifndef KERNEL_CPU_H
#define KERNEL_CPU_H

#include "kernel/module.h"

/* A bit for each enum mtectl_check that works. @prober gets the pidfd inode that will fault. */
unsigned int cpu_probe_modes(__u64 *prober);

#endif
