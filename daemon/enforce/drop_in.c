// SPDX-License-Identifier: GPL-2.0-or-later
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "abi/header.h"
#include "base/replace_file.h"
#include "enforce/drop_in.h"
#include "enforce/unit_filter.h"

#define DIRECTORY "/etc/systemd/system/%s.d"
/* It sorts after override.conf, whose LD_PRELOAD it extends. */
#define DROP_IN DIRECTORY "/zz-mtectl.conf"
#define PRELOAD "LD_PRELOAD="

static bool is_newer(const char *path, const struct stat *than)
{
	struct stat status;

	return path && !stat(path, &status) &&
	       (status.st_ctim.tv_sec != than->st_ctim.tv_sec ?
			status.st_ctim.tv_sec > than->st_ctim.tv_sec :
			status.st_ctim.tv_nsec > than->st_ctim.tv_nsec);
}

/* Our drop-in hides the unit's own LD_PRELOAD, which may have been edited since. */
static bool is_outdated(const struct unit *unit, const char *path)
{
	__autofree char *fragment = unit_get_string(unit, UNIT, "FragmentPath");
	__cleanup(free_strings) char **files = NULL;
	struct stat ours;

	if (stat(path, &ours))
		return false;
	sd_bus_get_property_strv(unit->bus, SYSTEMD, unit->object, UNIT, "DropInPaths", NULL,
				 &files);
	for (char **file = files; file && *file; file++)
		if (is_newer(*file, &ours))
			return true;
	return is_newer(fragment, &ours) || unit_get_boolean(unit, UNIT, "NeedDaemonReload");
}

static int write_preload(FILE *out, const struct unit *unit)
{
	__cleanup(free_strings) char **variables = NULL;
	const char *own = "";
	int err = sd_bus_get_property_strv(unit->bus, SYSTEMD, unit->object, SERVICE, "Environment",
					   NULL, &variables);

	for (char **variable = variables; variable && *variable; variable++)
		if (!strncmp(*variable, PRELOAD, strlen(PRELOAD)))
			own = *variable + strlen(PRELOAD);
	if (!strncmp(own, HEAP_PATH, strlen(HEAP_PATH)))
		own += strlen(HEAP_PATH) + (own[strlen(HEAP_PATH)] == ':');

	fprintf(out, "Environment=\"" PRELOAD HEAP_PATH "%s", *own ? ":" : "");
	for (; *own; own++) {
		if (*own == '%')
			fputs("%%", out);
		else if ((unsigned char)*own < ' ' || strchr("\"\\\x7f", *own))
			fprintf(out, "\\x%02x", (unsigned char)*own);
		else
			fputc(*own, out);
	}
	fputs("\"\n", out);
	return err;
}

/* In a unit that may use every device, allowing one would forbid the others. */
static void write_device(FILE *out, const struct unit *unit)
{
	__cleanup(sd_bus_message_unrefp) sd_bus_message *allowed = NULL;
	__autofree char *policy = unit_get_string(unit, SERVICE, "DevicePolicy");
	bool private = unit_get_boolean(unit, SERVICE, "PrivateDevices"), listed = false;
	const char *device, *rights;

	if (sd_bus_get_property(unit->bus, SYSTEMD, unit->object, SERVICE, "DeviceAllow", NULL,
				&allowed, "a(ss)") >= 0 &&
	    sd_bus_message_enter_container(allowed, 'a', "(ss)") > 0)
		while (sd_bus_message_read(allowed, "(ss)", &device, &rights) > 0)
			listed |= strcmp(rights, "r") != 0 || strcmp(device, "/dev/mtectl") != 0;
	if (private)
		fputs("BindReadOnlyPaths=-/dev/mtectl\n", out);
	if (private || listed || (policy && strcmp(policy, "auto") != 0))
		fputs("DeviceAllow=/dev/mtectl r\n", out);
}

static int compose(const struct unit *unit, struct setting setting, char **text)
{
	size_t size;
	FILE *out = open_memstream(text, &size);
	int err;

	if (!out)
		return -ENOMEM;
	fprintf(out,
		"# Written by mtectld, which also removes it; see 'mtectl disable --unit'.\n"
		"[Unit]\nWants=mtectld.service modprobe@mtectl.service\nAfter=modprobe@mtectl.service\n\n"
		"[Service]\nEnvironment=" HEAP_ENVIRONMENT "=%s\n",
		setting_words(setting).text);
	err = write_preload(out, unit);
	if (setting_needs_device(setting))
		write_device(out, unit);
	return fclose(out) ? -ENOMEM : err;
}

static int install(struct manager *manager, const char *name, const char *path,
		   struct setting setting, struct failure *failure)
{
	__cleanup(unit_close) struct unit unit = {};
	__autofree char *text = NULL;
	int err = unit_open(manager, name, &unit, failure);

	if (!err && is_outdated(&unit, path)) {
		manager->must_reload = !unlink(path);
		err = manager_reload(manager, failure);
	}
	if (err)
		return err;
	err = compose(&unit, setting, &text);
	if (err < 0)
		return fail(failure, err,
			    "cannot read the environment of %s: %m; see 'systemctl status'", name);
	return replace_file(path, text, failure);
}

static bool is_service(const char *name)
{
	return !strcmp(strrchr(name, '.'), ".service");
}

int drop_in_check(struct manager *manager, const char *name, struct setting setting,
		  struct failure *failure)
{
	__cleanup(unit_close) struct unit unit = {};
	__autofree char *state = NULL;
	const char *obstacle = NULL;
	int err;

	if (setting.mode == MTECTL_CHECK_OFF || !is_service(name))
		return 0;
	err = unit_open(manager, name, &unit, failure);
	/* What counts is the unit as its files now have it. */
	if (!err && unit_get_boolean(&unit, UNIT, "NeedDaemonReload")) {
		manager->must_reload = true;
		err = manager_reload(manager, failure);
	}
	if (err)
		return err;
	state = unit_get_string(&unit, UNIT, "LoadState");
	if (state && strcmp(state, "loaded") != 0)
		return fail(failure, -ENOEXEC,
			    "the system-call filter of %s is not known, as the unit is %s; "
			    "run 'mtectl reload' once systemd can load it",
			    name, state);
	err = unit_filter_find_obstacle(&unit, setting_needs_device(setting), &obstacle);
	if (err)
		return fail(failure, err,
			    "cannot read the system-call filter of %s: %m; see 'systemctl status'",
			    name);
	return obstacle ? fail(failure, -ENOEXEC,
			       "the system-call filter of %s forbids %s(), which the heap needs; "
			       "allow it in SystemCallFilter=",
			       name, obstacle) :
			  0;
}

int drop_in_set(struct manager *manager, const char *unit, struct setting setting,
		struct failure *failure)
{
	char directory[PATH_MAX], path[PATH_MAX];
	int changed = 1;

	if (!is_service(unit))
		return 0;
	snprintf(directory, sizeof(directory), DIRECTORY, unit);
	snprintf(path, sizeof(path), DROP_IN, unit);
	if (setting.mode != MTECTL_CHECK_OFF) {
		mkdir(directory, 0755);
		changed = install(manager, unit, path, setting, failure);
	} else if (unlink(path)) {
		return errno == ENOENT ? 0 :
					 fail(failure, -errno,
					      "cannot remove %s: %m; check its file system", path);
	}
	/* This works only if nothing is in it. */
	rmdir(directory);
	manager->must_reload |= changed > 0;
	return changed;
}

/* A unit that cannot take the heap at its start keeps its rule, and is attached to if it can be. */
static int set_drop_in(struct manager *manager, const char *unit, struct setting setting,
		       const struct change_reason *reason, struct failure *failure)
{
	int err = drop_in_check(manager, unit, setting, failure), changed;

	if (err == -ENOEXEC) {
		change_log(reason, unit, 0, "The heap is not preloaded: %s", failure->text);
		setting = (struct setting){};
	} else if (err) {
		return err;
	}
	changed = drop_in_set(manager, unit, setting, failure);
	if (changed > 0)
		change_log(reason, unit, 0, "%s will start %s%s", unit,
			   setting.mode ? "in mode " : "unprotected",
			   setting.mode ? setting_words(setting).text : "");
	return changed < 0 ? changed : 0;
}

/* Gives each unit that @named has a rule for the drop-in that @policy calls for. */
static int set_drop_ins(struct manager *manager, const struct policy *named,
			const struct policy *policy, const struct change_reason *reason,
			struct failure *failure)
{
	int err = 0;

	for (size_t i = 0; i < named->count && !err; i++) {
		const char *unit = named->rules[i].pattern;
		const struct rule *rule = policy_unit_rule(policy, unit);

		/* Each unit once: for its last rule, or because it has none left. */
		if (named->rules[i].selector == SELECT_UNIT && (!rule || rule == &named->rules[i]))
			err = set_drop_in(manager, unit, rule_setting(rule), reason, failure);
	}
	return err;
}

int drop_ins_update(const struct policy *from, const struct policy *to,
		    const struct change_reason *reason, struct failure *failure)
{
	__cleanup(manager_close) struct manager manager = {};
	int err = set_drop_ins(&manager, from, to, reason, failure);

	err = err ?: set_drop_ins(&manager, to, to, reason, failure);
	return err ?: manager_reload(&manager, failure);
}
