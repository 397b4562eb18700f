/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What both the daemon and the command can tell about this machine. */
#ifndef BASE_HOST_H
#define BASE_HOST_H

#include <systemd/sd-id128.h>

#include "base/failure.h"

int host_check_mte(struct failure *failure);
int host_check_module(struct failure *failure);
/* A hash of the machine id, which does not reveal it. Zero if the host has no machine id. */
sd_id128_t host_identity(void);

#endif
