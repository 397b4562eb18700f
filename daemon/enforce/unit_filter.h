/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef ENFORCE_UNIT_FILTER_H
#define ENFORCE_UNIT_FILTER_H

#include "process/systemd.h"

/* Sets @obstacle to a call that the preloaded heap needs and the service forbids, or NULL. */
int unit_filter_find_obstacle(const struct unit *unit, bool by_device, const char **obstacle);

#endif
