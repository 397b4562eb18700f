// SPDX-License-Identifier: GPL-2.0-or-later
/* Uses systemd's private socket, as systemctl does for root, because mtectld starts before D-Bus. */
#include <string.h>

#include "process/systemd.h"

#define SYSTEMD "org.freedesktop.systemd1"

void systemd_close(struct systemd *systemd)
{
	systemd->bus = sd_bus_close_unref(systemd->bus);
}

static int connect_systemd(struct systemd *systemd)
{
	__cleanup(sd_bus_unrefp) sd_bus *bus = NULL;
	int err = sd_bus_new(&bus);

	if (err >= 0)
		err = sd_bus_set_address(bus, "unix:path=/run/systemd/private");
	if (err >= 0)
		err = sd_bus_start(bus);
	if (err < 0)
		return err;
	systemd->bus = TAKE(bus);
	return 0;
}

static int get_property(sd_bus *bus, const char *unit, const char *name, char **value)
{
	__autofree char *object = NULL;
	int err = sd_bus_path_encode("/org/freedesktop/systemd1/unit", unit, &object);

	if (err < 0)
		return err;
	return sd_bus_get_property_string(bus, SYSTEMD, object, SYSTEMD ".Unit", name, NULL, value);
}

int systemd_resolve_unit(struct systemd *systemd, struct rule *rule, struct failure *failure)
{
	const char *at = strstr(rule->pattern, "@.");
	__autofree char *state = NULL, *id = NULL;
	char unit[256];
	int err = systemd->bus ? 0 : connect_systemd(systemd);

	if (err)
		return fail(failure, -EIO, "cannot reach systemd: %s; rules for units need it",
			    strerror(-err));
	/* A template cannot be loaded, but any instance of it can. */
	if (at)
		snprintf(unit, sizeof(unit), "%.*s@mtectl%s", (int)(at - rule->pattern),
			 rule->pattern, at + 1);
	else
		strlcpy(unit, rule->pattern, sizeof(unit));

	if (get_property(systemd->bus, unit, "LoadState", &state) < 0 ||
	    get_property(systemd->bus, unit, "Id", &id) < 0)
		return fail(failure, -EIO,
			    "systemd does not answer about %s; check the name, and try again",
			    rule->pattern);
	if (!strcmp(state, "not-found"))
		return fail(failure, -ENOENT,
			    "there is no unit %s; see 'systemctl list-unit-files'", rule->pattern);
	return at ? 0 : rule_set_unit(rule, id, failure);
}
