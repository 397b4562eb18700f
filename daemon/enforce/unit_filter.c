// SPDX-License-Identifier: GPL-2.0-or-later
/* A service's SystemCallFilter=, as systemd shows it on the bus. */
#include <string.h>

#include "base/cleanup.h"
#include "enforce/unit_filter.h"
#include "kernel/seccomp.h"

/* SystemCallErrorNumber= is above this if it means "kill". */
#define MAX_ERRNO 4095

struct filter {
	int allows; /* whether the list is of what is allowed */
	int error;
	char **list; /* of "name", and in a list of what is forbidden also "name:action" */
};

static uint32_t judge(const void *data, const char *name)
{
	const struct filter *filter = data;
	uint32_t refusal = filter->error > 0 && filter->error <= MAX_ERRNO ?
				   SECCOMP_RET_ERRNO :
				   SECCOMP_RET_KILL_PROCESS;
	size_t length = strlen(name);

	for (char **entry = filter->list; entry && *entry; entry++) {
		if (strcspn(*entry, ":") != length || strncmp(*entry, name, length) != 0)
			continue;
		if (!(*entry)[length])
			return filter->allows ? SECCOMP_RET_ALLOW : refusal;
		return strcmp(*entry + length, ":kill") ? SECCOMP_RET_ERRNO :
							  SECCOMP_RET_KILL_PROCESS;
	}
	return filter->allows ? refusal : SECCOMP_RET_ALLOW;
}

int unit_filter_find_obstacle(const struct unit *unit, bool by_device, const char **obstacle)
{
	__cleanup(sd_bus_message_unrefp) sd_bus_message *reply = NULL;
	__cleanup(free_strings) char **list = NULL;
	struct filter filter;
	int err = sd_bus_get_property(unit->bus, SYSTEMD, unit->object, SERVICE, "SystemCallFilter",
				      NULL, &reply, "(bas)");

	if (err >= 0)
		err = sd_bus_message_enter_container(reply, 'r', "bas");
	if (err >= 0)
		err = sd_bus_message_read(reply, "b", &filter.allows);
	if (err >= 0)
		err = sd_bus_message_read_strv(reply, &list);
	if (err >= 0)
		err = sd_bus_get_property_trivial(unit->bus, SYSTEMD, unit->object, SERVICE,
						  "SystemCallErrorNumber", NULL, 'i',
						  &filter.error);
	if (err < 0)
		return err;
	filter.list = list;
	*obstacle = seccomp_find_named_obstacle(judge, &filter, preloaded_caller(by_device));
	return 0;
}
