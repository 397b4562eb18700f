// SPDX-License-Identifier: GPL-2.0-or-later
/* Reads a process's identity from /proc. None of it needs the process's memory, so none can hang. */
#include <string.h>
#include <systemd/sd-login.h>

#include "base/cleanup.h"
#include "process/identity.h"

/* systemd runs this in a unit's cgroup to set up each command, and it stays as "(sd-pam)". */
static bool is_part_of_init(const char *exe)
{
	static const char executor[] = "/usr/lib/systemd/systemd-executor";

	return exe && !strncmp(exe, executor, strlen(executor));
}

struct subject identity_read(const struct process *process, struct identity *identity)
{
	if (process->pid == 1 || process->pid == getpid())
		return (struct subject){};
	sd_pidfd_get_unit(process->pidfd, &identity->unit);
	sd_pidfd_get_cgroup(process->pidfd, &identity->cgroup);
	identity->exe = process_exe(process);
	if (is_part_of_init(identity->exe) ||
	    (identity->unit && !strcmp(identity->unit, "mtectld.service")))
		return (struct subject){};
	return (struct subject){ identity->unit, identity->exe, identity->cgroup };
}

void identity_free(struct identity *identity)
{
	free(identity->unit);
	free(identity->exe);
	free(identity->cgroup);
}
