/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Remembers how rules fared with each program: to tell why a process has no heap, which the
 * process itself cannot, and so that a program that starts often is not logged each time.
 * A program is an executable in one unit, run by one user. Any thread may call these.
 */
#ifndef ENFORCE_OUTCOMES_H
#define ENFORCE_OUTCOMES_H

#include "policy/policy.h"
#include "process/process.h"

/* Notes that @process was refused, or was not, with @text. Returns whether that is worth logging. */
bool outcome_note(const struct process *process, struct subject subject, bool is_refusal,
		  const char *text);
/* Gives the last refusal of @process's program, worded for @process. False if none is known. */
bool outcome_find_refusal(const struct process *process, struct subject subject,
			  struct failure *refusal);

#endif
