/* SPDX-License-Identifier: GPL-2.0-or-later */
/* systemd and its units, over D-Bus. */
#ifndef PROCESS_SYSTEMD_H
#define PROCESS_SYSTEMD_H

#include <systemd/sd-bus.h>

#include "policy/policy.h"

#define SYSTEMD "org.freedesktop.systemd1"
#define UNIT SYSTEMD ".Unit"
#define SERVICE SYSTEMD ".Service"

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

/* An object on the manager's bus. */
struct unit {
	sd_bus *bus;
	char *object;
};

int unit_open(struct manager *manager, const char *name, struct unit *unit,
	      struct failure *failure);
void unit_close(struct unit *unit);
/* Properties that cannot be read count as unset. The caller frees the string. */
char *unit_get_string(const struct unit *unit, const char *interface, const char *name);
bool unit_get_boolean(const struct unit *unit, const char *interface, const char *name);

#endif
