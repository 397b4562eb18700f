// SPDX-License-Identifier: GPL-2.0-or-later
#include <sys/syscall.h>

#include "base/cleanup.h"
#include "kernel/syscall_name.h"

static const char *const names[] = {
#include "kernel/syscall_names.h"
};

const char *syscall_name(int number)
{
	static char unknown[32];

	/* The kernel forgets the number before it writes a signal frame. */
	if (number < 0)
		return "signal delivery";
	if ((size_t)number < ARRAY_SIZE(names) && names[number])
		return names[number];
	snprintf(unknown, sizeof(unknown), "syscall_%d", number);
	return unknown;
}
