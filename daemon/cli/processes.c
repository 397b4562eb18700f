// SPDX-License-Identifier: GPL-2.0-or-later
/* The verbs for running processes and units: enable, disable and status. */
#include "base/cleanup.h"
#include "base/text.h"
#include "cli/client.h"
#include "cli/listing.h"
#include "policy/policy.h"

static struct cell cell_state(sd_json_variant *status, const char *field)
{
	if (!json_boolean(status, "protected"))
		return cell_printf("not protected: %s", json_string(status, "reason"));
	return cell_printf("%s", json_boolean(status, "audit") ? "auditing" : "protected");
}

static struct cell cell_since(sd_json_variant *status, const char *field)
{
	if (!json_boolean(status, "protected"))
		return cell_printf("-");
	return cell_printf("%s", json_boolean(status, "from_start") ? "start" : "attach");
}

static double mebibytes(sd_json_variant *status, const char *field)
{
	return (double)json_integer(status, field) / (1 << 20);
}

static struct cell cell_tagged(sd_json_variant *status, const char *field)
{
	double tagged = mebibytes(status, "tagged_bytes");
	double all = tagged + mebibytes(status, "uncovered_bytes");

	if (!sd_json_variant_by_key(status, "tagged_bytes"))
		return cell_printf("-");
	return cell_printf("%.1f MiB (%.0f%%)", tagged, all > 0 ? tagged * 100 / all : 0);
}

/* A list of names with commas between them, or "-". */
static struct cell cell_names(sd_json_variant *status, const char *field)
{
	sd_json_variant *names = sd_json_variant_by_key(status, field);
	struct cell cell = cell_printf("-");

	for (size_t i = 0; i < json_length(names); i++)
		cell = cell_printf("%s%s%s", i ? cell.text : "", i ? ", " : "",
				   sd_json_variant_string(sd_json_variant_by_index(names, i)));
	return cell;
}

static bool has_names(sd_json_variant *status, const char *field)
{
	return json_length(sd_json_variant_by_key(status, field));
}

static struct cell cell_uncovered(sd_json_variant *status, const char *field)
{
	const char *allocator = json_string(status, "carves");
	bool has_misfits = has_names(status, "uncovered_allocators");

	if (!sd_json_variant_by_key(status, "uncovered_bytes"))
		return cell_printf("-");
	return cell_printf("%.1f MiB%s%s%s%s", mebibytes(status, "uncovered_bytes"),
			   allocator ? ", with its " : "", allocator ?: "",
			   has_misfits ? "; no adapter fits its " : "",
			   has_misfits ? cell_names(status, "uncovered_allocators").text : "");
}

static void print_status(sd_json_variant *status)
{
	const char *name = json_string(status, "name") ?: "The process";
	const char *allocator = json_string(status, "carves");

	if (!json_boolean(status, "protected")) {
		print_line("%s (pid %" PRIi64 ") is %s.", name, json_integer(status, "pid"),
			   cell_state(status, NULL).text);
		return;
	}
	print_line("%s (pid %" PRIi64 ") is %s in %s mode%s%s.", name, json_integer(status, "pid"),
		   cell_state(status, NULL).text, json_string(status, "mode"),
		   allocator ? ", except within its " : "", allocator ?: "");
	if (has_names(status, "uncovered_allocators"))
		print_line(
			"No adapter fits this build of %s, so what that allocates itself has no tags.",
			cell_names(status, "uncovered_allocators").text);
}

/* Calls Enable with @setting, or Disable with NULL, and prints the new status. */
static int change_protection(const char *method, const struct arguments *arguments,
			     const struct setting *setting, struct failure *failure)
{
	void (*print)(sd_json_variant *status) = arguments->json ? print_json_line : print_status;
	__autojson sd_json_variant *parameters = NULL, *reply = NULL;
	sd_json_variant *processes;
	int err;

	if (!arguments->pid == !arguments->unit)
		return fail(failure, -EUSAGE, "which process? Give either --pid N or --unit UNIT");
	if (arguments->unit && rule_set_unit(&(struct rule){}, arguments->unit, failure))
		return -EUSAGE;
	err = sd_json_buildo(&parameters, JSON_PAIR_IF_SET("pid", arguments->pid),
			     JSON_PAIR_TEXT("unit", arguments->unit),
			     JSON_PAIR_TEXT("why", arguments->why));
	if (err >= 0 && setting)
		err = sd_json_variant_merge_objectbo(
			&parameters, SD_JSON_BUILD_PAIR_STRING("mode", mode_name(setting->mode)),
			SD_JSON_BUILD_PAIR_BOOLEAN("audit", setting->audit),
			SD_JSON_BUILD_PAIR_BOOLEAN("stacks", setting->stacks),
			SD_JSON_BUILD_PAIR_BOOLEAN("heap_only", setting->heap_only),
			SD_JSON_BUILD_PAIR_BOOLEAN("force", setting->force));
	if (err < 0)
		return fail(failure, err, "%m");
	err = client_call(method, parameters, &reply, failure);
	if (err)
		return err;

	processes = sd_json_variant_by_key(reply, "processes");
	for (size_t i = 0; i < sd_json_variant_elements(processes); i++)
		print(sd_json_variant_by_index(processes, i));
	if (arguments->pid)
		print(sd_json_variant_by_key(reply, "status"));
	else if (!arguments->json)
		print_line("%s %s.", json_string(reply, "unit"),
			   setting && setting->mode ? "will be protected at every start" :
						      "no longer has a rule from 'mtectl enable'");
	return 0;
}

int verb_enable(const struct arguments *arguments, struct failure *failure)
{
	return change_protection("Enable", arguments, &arguments->setting, failure);
}

int verb_disable(const struct arguments *arguments, struct failure *failure)
{
	return change_protection("Disable", arguments, NULL, failure);
}

int verb_status(const struct arguments *arguments, struct failure *failure)
{
	static const struct column columns[] = {
		{ "PID", "pid", .right = true },
		{ "NAME", .field = "name" },
		{ "UNIT", .field = "unit" },
		{ "SINCE", .format = cell_since },
		{ "MODE", .field = "mode" },
		{ "TAGGED", .format = cell_tagged, .right = true },
		{ "STATE", .format = cell_state },
		{ "ADAPTERS", "adapters", .format = cell_names },
		{ "NOT COVERED", .format = cell_uncovered },
		{},
	};
	__cleanup(listing_free) struct listing listing = { columns, .arguments = arguments };
	__autojson sd_json_variant *parameters = NULL, *reply = NULL;
	int err;

	if (arguments->pid &&
	    sd_json_buildo(&parameters, SD_JSON_BUILD_PAIR_INTEGER("pid", arguments->pid)) < 0)
		return fail(failure, -ENOMEM, "%m");
	err = client_call("ListProcesses", parameters, &reply, failure);
	if (err)
		return err;
	err = listing_add(&listing, sd_json_variant_by_key(reply, "processes"), failure);
	if (err)
		return err;
	listing_print(&listing, "No process is protected. Try 'mtectl enable --pid N'.");
	return 0;
}
