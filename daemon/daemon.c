// SPDX-License-Identifier: GPL-2.0-or-later
#include "cleanup.h"
#include "cpu.h"
#include "daemon.h"
#include "host.h"

int daemon_ready(struct daemon *daemon, struct failure *failure)
{
	int err;

	if (daemon->intake)
		return 0;
	err = host_check_mte(failure) ?: host_check_module(failure);
	if (err)
		return err;

	module_disconnect(TAKE(daemon->module));
	err = module_connect(&daemon->module);
	if (err)
		return fail(failure, -ENODEV,
			    "cannot reach the kernel module; run 'modprobe mtectl'");

	/* Before the probes are attached, or these faults would be recorded. */
	daemon->modes = cpu_probe_modes();
	if (!(daemon->modes & 1U << MTECTL_CHECK_SYNC))
		return fail(failure, -ENODEV,
			    "a deliberate tag fault was not caught; check that mtectld "
			    "runs as root and that MTE is on in the firmware");

	err = intake_start(daemon->event, daemon->module, daemon->store, &daemon->intake);
	if (err) {
		errno = -err;
		snprintf(failure->text, sizeof(failure->text),
			 "cannot load the BPF probes: %m; the kernel "
			 "needs CONFIG_DEBUG_INFO_BTF, and 'journalctl -u mtectld' says more");
		return -ENODEV;
	}
	return 0;
}

void daemon_close(struct daemon *daemon)
{
	intake_stop(daemon->intake);
	module_disconnect(daemon->module);
	store_close(daemon->store);
	sd_event_unref(daemon->event);
}
