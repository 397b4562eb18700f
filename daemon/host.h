/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What both the daemon and the command can tell about this machine. */
#ifndef DAEMON_HOST_H
#define DAEMON_HOST_H

#include "failure.h"

int host_check_mte(struct failure *failure);
int host_check_module(struct failure *failure);

#endif
