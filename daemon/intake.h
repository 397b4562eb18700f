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
/* Brings the counts up to date, and returns how many faults still wait for their report. */
size_t intake_settle(struct intake *intake);
/* Faults since boot that will never be stored. */
uint64_t intake_dropped(struct intake *intake);

#endif
