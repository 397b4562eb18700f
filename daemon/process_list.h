/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef DAEMON_PROCESS_LIST_H
#define DAEMON_PROCESS_LIST_H

#include <systemd/sd-varlink.h>

#include "errand.h"

/* Answers ListProcesses on @link, later. @pid is 0 for all that @viewer may see. */
int process_list_request(struct errands *errands, sd_varlink *link, uid_t viewer, pid_t pid);

#endif
