/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Makes systemd preload the heap into a service. */
#ifndef ENFORCE_DROP_IN_H
#define ENFORCE_DROP_IN_H

#include "enforce/change_log.h"
#include "process/systemd.h"

/* -ENOEXEC if the preloaded heap could get the service killed, or could not start in it. */
int drop_in_check(struct manager *manager, const char *name, struct setting setting,
		  struct failure *failure);
/* Mode off removes the drop-in. Returns 1 if anything changed, 0 if not, or a negative errno. */
int drop_in_set(struct manager *manager, const char *unit, struct setting setting,
		struct failure *failure);
/* Gives each unit that @from or @to has a rule for the drop-in that @to calls for. */
int drop_ins_update(const struct policy *from, const struct policy *to,
		    const struct change_reason *reason, struct failure *failure);

#endif
