// SPDX-License-Identifier: GPL-2.0-or-later
/* The names come from libseccomp's table. */
#include <seccomp.h>

#include "base/cleanup.h"
#include "kernel/syscall_name.h"

const char *syscall_name(int number)
{
	static __thread char name[48];
	__autofree char *known = NULL;

	/* The kernel forgets the number before it writes a signal frame. */
	if (number < 0)
		return "signal delivery";
	known = seccomp_syscall_resolve_num_arch(SCMP_ARCH_AARCH64, number);
	if (known)
		snprintf(name, sizeof(name), "%s", known);
	else
		snprintf(name, sizeof(name), "syscall_%d", number);
	return name;
}
