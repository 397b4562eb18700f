/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef ATTACH_ATTACH_H
#define ATTACH_ATTACH_H

#include <stdbool.h>

#include "kernel/module.h"

/* Brings the heap into a process and sets its mode. On failure nothing has changed. */
int attach_heap(struct module *module, const struct process *process, struct mtectl_setting setting,
		uint32_t heap_options, bool examines_loads, struct failure *failure);

#endif
