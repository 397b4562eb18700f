/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef DAEMON_UNIT_FILTER_H
#define DAEMON_UNIT_FILTER_H

#include <stdbool.h>
#include <systemd/sd-bus.h>

/* Sets @obstacle to a call that the preloaded heap needs and the service at @object forbids, or NULL. */
int unit_filter_find_obstacle(sd_bus *bus, const char *object, bool by_device,
			      const char **obstacle);

#endif
