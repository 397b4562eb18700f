/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef SERVER_PROCESS_LIST_H
#define SERVER_PROCESS_LIST_H

#include <systemd/sd-varlink.h>

#include "base/job.h"

/* Answers ListProcesses on @link, later. @pid is 0 for all that @viewer may see. */
int process_list_request(struct job_queues *jobs, sd_varlink *link, uid_t viewer, pid_t pid);

#endif
