/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef FAULT_EXAMINE_H
#define FAULT_EXAMINE_H

#include "fault/report.h"

/*
 * Diagnoses the fault while the module holds its process, and lets that go. @target gets the
 * process's code or, if it is too late for that, what the record says of it.
 */
void examine(struct evidence *evidence, struct target *target);

#endif
