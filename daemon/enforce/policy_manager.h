/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Keeps the policy in force: in its saved copy, in systemd's units and in running processes. */
#ifndef ENFORCE_POLICY_MANAGER_H
#define ENFORCE_POLICY_MANAGER_H

#include "daemon.h"

/* Takes up the saved policy. The others need daemon_ready() to have succeeded. */
void policy_manager_restore(struct daemon *daemon);
/* If the files are bad, the policy in force stays. */
int policy_manager_reload(struct daemon *daemon, const struct change_reason *reason,
			  struct failure *failure);
/* @rule names the unit, and gets its real name. With mode off the unit's rule is removed. */
int policy_manager_set_unit(struct daemon *daemon, struct rule *rule,
			    const struct change_reason *reason, struct failure *failure);
/* Moves the rule that covers an asynchronous fault to sync mode. */
void policy_manager_note_fault(struct daemon *daemon, sd_json_variant *report);

#endif
