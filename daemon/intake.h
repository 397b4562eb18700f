/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef DAEMON_INTAKE_H
#define DAEMON_INTAKE_H

#include "capture.h"
#include "errand.h"
#include "module.h"
#include "recorder.h"

/* Carries faults from the kernel to the recorder. */
struct intake;

int intake_start(sd_event *event, struct errands *errands, struct module *module,
		 struct capture *capture, struct recorder *recorder, struct intake **intake);
/* Faults that are not stored by then stay in the kernel, for the next daemon. */
void intake_stop(struct intake *intake);

struct backlog {
	size_t pending;	  /* faults that still wait for their report */
	size_t foreign;	  /* those of them that other ordinary users could delay */
	uint64_t dropped; /* all since boot that will never be stored */
};

/* Brings the counts up to date. Faults that @viewer may not see, or not of @pid, are left out. */
struct backlog intake_settle(struct intake *intake, uid_t viewer, int64_t pid);

#endif
