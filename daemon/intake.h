/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef DAEMON_INTAKE_H
#define DAEMON_INTAKE_H

#include <systemd/sd-event.h>

#include "module.h"
#include "store.h"

/* Carries faults from the tracepoint to the store. */
struct intake;

int intake_start(sd_event *event, struct module *module, struct store *store,
		 struct intake **intake);
/* Finishes the faults that are under way. */
void intake_stop(struct intake *intake);
/* Faults that have happened and are not stored yet. */
size_t intake_pending(struct intake *intake);
/* Faults that will never be stored, since the module was loaded or the daemon started. */
uint64_t intake_dropped(struct intake *intake);

#endif
