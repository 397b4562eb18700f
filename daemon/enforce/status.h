/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Describes processes as the Status type of api/interface.c. These block, so they are for jobs. */
#ifndef ENFORCE_STATUS_H
#define ENFORCE_STATUS_H

#include <systemd/sd-json.h>

#include "kernel/module.h"
#include "policy/policy.h"
#include "process/process.h"

/* @measure adds the bytes that are tagged, which takes as long as the process is large. */
int status_describe(const struct process *process, bool measure, sd_json_variant **status,
		    struct failure *failure);
/* Whether any thread checks tags or may pass tagged pointers. This does not block. */
bool status_uses_tags(struct module *module, const struct process *process);
/*
 * An array of the processes that @viewer may see: those that @scope matches or, without
 * one, that use tags or that a rule covers.
 */
int status_list(uid_t viewer, const struct rule *scope, sd_json_variant **list,
		struct failure *failure);

#endif
