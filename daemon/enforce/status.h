/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef ENFORCE_STATUS_H
#define ENFORCE_STATUS_H

#include <stdbool.h>
#include <systemd/sd-json.h>

#include "kernel/module.h"
#include "policy/policy.h"

int status_describe(struct module *module, const struct process *process, bool measure,
		    sd_json_variant **status, struct failure *failure);
bool status_uses_tags(struct module *module, const struct process *process);
/* An array of the processes that @viewer may see: those that @scope matches, or that use tags. */
int status_list(struct module *module, uid_t viewer, const struct rule *scope,
		sd_json_variant **list);

#endif
