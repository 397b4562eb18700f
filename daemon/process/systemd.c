// SPDX-License-Identifier: GPL-2.0-or-later
/* Asks systemd about units. */
#include <string.h>

#include "process/systemd.h"

void unit_close(struct unit *unit)
{
	free(unit->object);
}

void manager_close(struct manager *manager)
{
	manager->bus = sd_bus_flush_close_unref(manager->bus);
}

static int connect_bus(struct manager *manager, struct failure *failure)
{
	int err = manager->bus ? 0 : sd_bus_open_system(&manager->bus);

	return err < 0 ?
		       fail(failure, err, "cannot reach systemd: %m; check that D-Bus is running") :
		       0;
}

/* A template cannot be loaded, but any instance of it can. */
int unit_open(struct manager *manager, const char *name, struct unit *unit, struct failure *failure)
{
	const char *at = strstr(name, "@.");
	int err = connect_bus(manager, failure);
	char instance[256];

	if (at)
		snprintf(instance, sizeof(instance), "%.*s@mtectl%s", (int)(at - name), name,
			 at + 1);
	if (!err && sd_bus_path_encode("/org/freedesktop/systemd1/unit", at ? instance : name,
				       &unit->object) < 0)
		return fail(failure, -ENOMEM, "%m");
	unit->bus = manager->bus;
	return err;
}

char *unit_get_string(const struct unit *unit, const char *interface, const char *name)
{
	char *value = NULL;

	sd_bus_get_property_string(unit->bus, SYSTEMD, unit->object, interface, name, NULL, &value);
	return value;
}

bool unit_get_boolean(const struct unit *unit, const char *interface, const char *name)
{
	int value = 0;

	sd_bus_get_property_trivial(unit->bus, SYSTEMD, unit->object, interface, name, NULL, 'b',
				    &value);
	return value;
}

int manager_resolve(struct manager *manager, struct rule *rule, struct failure *failure)
{
	__cleanup(unit_close) struct unit unit = {};
	__autofree char *state = NULL, *id = NULL;
	int err = unit_open(manager, rule->pattern, &unit, failure);

	if (err)
		return err;
	state = unit_get_string(&unit, UNIT, "LoadState");
	id = unit_get_string(&unit, UNIT, "Id");
	if (!state || !id)
		return fail(failure, -EIO,
			    "systemd does not answer about %s; check the name, and D-Bus",
			    rule->pattern);
	if (!strcmp(state, "not-found"))
		return fail(failure, -ENOENT,
			    "there is no unit %s; see 'systemctl list-unit-files'", rule->pattern);
	return strstr(rule->pattern, "@.") ? 0 : rule_set_unit(rule, id, failure);
}

int manager_reload(struct manager *manager, struct failure *failure)
{
	int err;

	if (!manager->must_reload)
		return 0;
	err = connect_bus(manager, failure) ?:
		      sd_bus_call_method(manager->bus, SYSTEMD, "/org/freedesktop/systemd1",
					 SYSTEMD ".Manager", "Reload", NULL, NULL, NULL);
	if (err < 0)
		return fail(failure, err,
			    "systemd did not reload: %m; run 'systemctl daemon-reload'");
	manager->must_reload = false;
	return 0;
}
