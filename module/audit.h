/* SPDX-License-Identifier: GPL-2.0-only */
/* Audit mode: pausing a thread's checks to let a bad access through. */
#ifndef MTECTL_AUDIT_H
#define MTECTL_AUDIT_H

#include <linux/types.h>

void audit_pause_checks(void);
bool audit_is_paused(void);

int audit_init(void);
void audit_exit(void);

#endif
