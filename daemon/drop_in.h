/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Makes systemd preload the heap into a service. */
#ifndef DAEMON_DROP_IN_H
#define DAEMON_DROP_IN_H

#include <systemd/sd-bus.h>

#include "policy.h"

/* Connects when it is first needed. */
struct manager {
	sd_bus *bus;
	bool must_reload;
};

void manager_close(struct manager *manager);
/* Replaces an alias by the unit's own name. -ENOENT if systemd has no such unit. */
int manager_resolve(struct manager *manager, struct rule *rule, struct failure *failure);
/* Has systemd read its files again, if any was changed. */
int manager_reload(struct manager *manager, struct failure *failure);

/* -ENOEXEC if the preloaded heap could get the service killed, or could not start in it. */
int drop_in_check(struct manager *manager, const char *name, struct setting setting,
		  struct failure *failure);
/* Mode off removes the drop-in. Returns 1 if anything changed, 0 if not, or a negative errno. */
int drop_in_set(struct manager *manager, const char *unit, struct setting setting,
		struct failure *failure);

#endif
