// SPDX-License-Identifier: GPL-2.0-only
/* Finds a tracepoint by its name, since most of those that the module needs are not exported. */
#include <linux/string.h>
#include <linux/tracepoint.h>

#include "probe.h"

static void match(struct tracepoint *tracepoint, void *data)
{
	struct probe *probe = data;

	if (!strcmp(tracepoint->name, probe->name))
		probe->tracepoint = tracepoint;
}

int probe_attach(struct probe *probe)
{
	for_each_kernel_tracepoint(match, probe);
	if (!probe->tracepoint)
		return -ENOENT;
	return tracepoint_probe_register(probe->tracepoint, probe->function, NULL);
}

void probe_detach(struct probe *probe)
{
	tracepoint_probe_unregister(probe->tracepoint, probe->function, NULL);
	tracepoint_synchronize_unregister();
}
