// SPDX-License-Identifier: GPL-2.0-only
/* Starts and stops the module's parts, in the order of their dependencies. */
#include <linux/cpufeature.h>
#include <linux/module.h>

#include "audit.h"
#include "device.h"
#include "event.h"
#include "fault.h"
#include "mode.h"
#include "netlink.h"
#include "signal_address.h"

#define CREATE_TRACE_POINTS
#include "trace.h"

static void stop_faults(void)
{
	mode_stop_auditing();
	/* A fault taken under the old mode may still be on its way to the kprobes. */
	synchronize_rcu_tasks();
	fault_exit();
}

static const struct {
	int (*init)(void);
	void (*exit)(void);
} parts[] = {
	{ mode_init, mode_exit },     { audit_init, audit_exit },
	{ fault_init, stop_faults },  { signal_address_init, signal_address_exit },
	{ event_init, event_exit },   { netlink_init, netlink_exit },
	{ device_init, device_exit },
};

static void exit_parts(unsigned int count)
{
	while (count--)
		parts[count].exit();
}

static int __init mtectl_init(void)
{
	unsigned int i;

	if (!system_supports_mte())
		return -ENODEV;

	for (i = 0; i < ARRAY_SIZE(parts); i++) {
		int err = parts[i].init();

		if (err) {
			exit_parts(i);
			return err;
		}
	}
	return 0;
}

static void __exit mtectl_exit(void)
{
	exit_parts(ARRAY_SIZE(parts));
}

module_init(mtectl_init);
module_exit(mtectl_exit);
MODULE_DESCRIPTION("Memory tagging for running processes");
MODULE_LICENSE("GPL");
