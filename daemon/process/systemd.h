/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Asks systemd for the names of units. */
#ifndef PROCESS_SYSTEMD_H
#define PROCESS_SYSTEMD_H

#include <systemd/sd-bus.h>

#include "policy/policy.h"

/* Connects when it is first needed. */
struct systemd {
	sd_bus *bus;
};

void systemd_close(struct systemd *systemd);
/* Replaces an alias in @rule by the unit's own name. -ENOENT if there is no such unit. This blocks. */
int systemd_resolve_unit(struct systemd *systemd, struct rule *rule, struct failure *failure);

#endif
