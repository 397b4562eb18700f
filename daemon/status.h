/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef DAEMON_STATUS_H
#define DAEMON_STATUS_H

#include <stdbool.h>
#include <systemd/sd-json.h>

#include "module.h"

/* Measuring walks the process's page tables, which takes as long as its memory is large. */
int status_describe(struct module *module, const struct process *process, bool measure,
		    sd_json_variant **status, struct failure *failure);
/* An array of the processes that use tags, of those that @viewer may see. */
int status_list(struct module *module, uid_t viewer, sd_json_variant **list);

#endif
