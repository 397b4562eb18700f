/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef DAEMON_DAEMON_H
#define DAEMON_DAEMON_H

#include "intake.h"

struct daemon {
	sd_event *event;
	struct store *store;
	/* These three are set once the host is able; see daemon_ready(). */
	struct module *module;
	struct intake *intake;
	unsigned int modes;
};

/* Connects to the kernel unless that is done, so that a module loaded later is noticed. */
int daemon_ready(struct daemon *daemon, struct failure *failure);
void daemon_close(struct daemon *daemon);

#endif
