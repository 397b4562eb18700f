// SPDX-License-Identifier: GPL-2.0-or-later
/* The varlink methods: who may call them, and what they take and give. */
#include "api/interface.h"
#include "base/cleanup.h"
#include "base/text.h"
#include "enforce/enforce.h"
#include "enforce/policy_manager.h"
#include "enforce/status.h"
#include "process/process_lock.h"
#include "server/caller.h"
#include "server/process_list.h"
#include "server/service.h"
#include "store/store_query.h"

#define PARAMETER(name, type, parser, structure, member, flags) \
	{ name, type, sd_json_dispatch_##parser, offsetof(structure, member), flags }
#define ANY_NUMBER _SD_JSON_VARIANT_TYPE_INVALID

struct change {
	int32_t pid;
	const char *unit, *mode, *why;
	struct setting setting;
};

int service_reply_failure(sd_varlink *link, int err, const struct failure *failure)
{
	const char *name = INTERFACE ".Failed";

	if (err == -ESRCH)
		name = INTERFACE ".NoSuchProcess";
	else if (err == -ENODEV || err == -EOPNOTSUPP)
		name = INTERFACE ".HostUnable";
	return sd_varlink_errorbo(link, name, JSON_PAIR_TEXT("message", failure->text));
}

static int change_process(struct daemon *daemon, pid_t pid, const struct setting *setting,
			  const struct change_reason *reason, sd_json_variant **reply,
			  struct failure *failure)
{
	__cleanup(process_close) struct process process = PROCESS_NONE;
	__autojson sd_json_variant *status = NULL;
	__cleanup(process_unlock) struct process_lock lock = {};
	int err = process_open(pid, &process, failure);

	if (err)
		return err;
	process_lock(&lock, &process);
	err = enforce_setting(&process, setting, reason, failure);
	err = err ?: status_describe(daemon->module, &process, false, &status, failure);
	if (!err && sd_json_variant_set_field(reply, "status", status) < 0)
		return fail(failure, -ENOMEM, "%m");
	return err;
}

static int change_unit(struct daemon *daemon, const char *unit, const struct setting *setting,
		       const struct change_reason *reason, sd_json_variant **reply,
		       struct failure *failure)
{
	struct rule rule = { .setting = setting ? *setting : (struct setting){} };
	__autojson sd_json_variant *list = NULL;
	int err = rule_set_unit(&rule, unit, failure) ?:
			  policy_manager_set_unit(daemon, &rule, reason, failure);

	if (!err && (status_list(daemon->module, 0, &rule, &list) ||
		     sd_json_buildo(reply, SD_JSON_BUILD_PAIR_STRING("unit", rule.pattern),
				    SD_JSON_BUILD_PAIR_VARIANT("processes", list)) < 0))
		return fail(failure, -ENOMEM, "%m");
	return err;
}

static int serve_change(sd_varlink *link, sd_json_variant *parameters, struct daemon *daemon,
			bool enable)
{
	static const sd_json_dispatch_field table[] = {
		PARAMETER("pid", ANY_NUMBER, int32, struct change, pid, 0),
		PARAMETER("unit", SD_JSON_VARIANT_STRING, const_string, struct change, unit,
			  SD_JSON_NULLABLE),
		PARAMETER("why", SD_JSON_VARIANT_STRING, const_string, struct change, why,
			  SD_JSON_NULLABLE),
		PARAMETER("mode", SD_JSON_VARIANT_STRING, const_string, struct change, mode,
			  SD_JSON_NULLABLE),
		PARAMETER("audit", SD_JSON_VARIANT_BOOLEAN, stdbool, struct change, setting.audit,
			  0),
		PARAMETER("stacks", SD_JSON_VARIANT_BOOLEAN, stdbool, struct change, setting.stacks,
			  0),
		PARAMETER("force", SD_JSON_VARIANT_BOOLEAN, stdbool, struct change, setting.force,
			  0),
		{},
	};
	struct change change = { .setting = SETTING_DEFAULT };
	const struct setting *setting = enable ? &change.setting : NULL;
	__autojson sd_json_variant *reply = NULL;
	struct failure failure;
	struct change_reason reason;
	int err = sd_varlink_dispatch(link, parameters, table, &change);

	if (err)
		return err;
	if (!change.pid == !change.unit)
		return sd_varlink_error_invalid_parameter_name(link, "pid");
	if (change.mode && mode_parse(change.mode, &change.setting.mode))
		return sd_varlink_error_invalid_parameter_name(link, "mode");
	if (caller_uid(link) != 0)
		return sd_varlink_error(link, SD_VARLINK_ERROR_PERMISSION_DENIED, NULL);

	reason = caller_reason(link, change.why ?: enable ? "asked to enable" : "asked to disable");
	err = daemon_ready(daemon, &failure);
	if (!err && !(daemon->modes & 1U << change.setting.mode))
		err = fail(&failure, -EOPNOTSUPP, "this CPU has no %s mode; use --mode sync",
			   mode_name(change.setting.mode));
	if (!err)
		err = change.unit ?
			      change_unit(daemon, change.unit, setting, &reason, &reply, &failure) :
			      change_process(daemon, change.pid, setting, &reason, &reply,
					     &failure);
	return err ? service_reply_failure(link, err, &failure) : sd_varlink_reply(link, reply);
}

static int method_enable(sd_varlink *link, sd_json_variant *parameters,
			 sd_varlink_method_flags_t flags, void *daemon)
{
	return serve_change(link, parameters, daemon, true);
}

static int method_disable(sd_varlink *link, sd_json_variant *parameters,
			  sd_varlink_method_flags_t flags, void *daemon)
{
	return serve_change(link, parameters, daemon, false);
}

static int method_reload(sd_varlink *link, sd_json_variant *parameters,
			 sd_varlink_method_flags_t flags, void *daemon)
{
	struct change_reason reason =
		caller_reason(link, json_string(parameters, "why") ?: "asked to reload");
	struct failure failure;
	int err;

	if (caller_uid(link) != 0)
		return sd_varlink_error(link, SD_VARLINK_ERROR_PERMISSION_DENIED, NULL);
	err = daemon_ready(daemon, &failure) ?: policy_manager_reload(daemon, &reason, &failure);
	return err ? service_reply_failure(link, err, &failure) : sd_varlink_reply(link, NULL);
}

static int method_list_processes(sd_varlink *link, sd_json_variant *parameters,
				 sd_varlink_method_flags_t flags, void *data)
{
	static const sd_json_dispatch_field table[] = {
		{ "pid", ANY_NUMBER, sd_json_dispatch_int32, 0, 0 }, {}
	};
	struct daemon *daemon = data;
	struct failure failure;
	int32_t pid = 0;
	int err = sd_varlink_dispatch(link, parameters, table, &pid);

	if (err || flags & SD_VARLINK_METHOD_ONEWAY)
		return err;
	err = daemon_ready(daemon, &failure);
	if (err)
		return service_reply_failure(link, err, &failure);
	return process_list_request(daemon->jobs, link, caller_uid(link), pid);
}

static int describe_backlog(struct daemon *daemon, uid_t viewer, int64_t pid,
			    sd_json_variant **fields)
{
	struct backlog backlog = daemon->pipeline ?
					 fault_pipeline_settle(daemon->pipeline, viewer, pid) :
					 (struct backlog){};

	return sd_json_buildo(fields, SD_JSON_BUILD_PAIR_UNSIGNED("pending", backlog.pending),
			      SD_JSON_BUILD_PAIR_UNSIGNED("foreign", backlog.foreign),
			      SD_JSON_BUILD_PAIR_UNSIGNED("dropped", backlog.dropped));
}

/* Serves ListFaults, ListBugs and DescribeBug. */
static int query_store(sd_varlink *link, sd_json_variant *parameters, struct daemon *daemon,
		       const char *method)
{
	struct query query = { .viewer = caller_uid(link) };
	__autojson sd_json_variant *reply = NULL, *backlog = NULL;
	struct failure failure;
	struct store *store;
	int err = sd_varlink_dispatch(link, parameters, query_fields, &query);

	if (err)
		return err;
	if (describe_backlog(daemon, query.viewer, query.pid, &backlog) < 0)
		return -ENOMEM;
	err = recorder_store(&daemon->recorder, &store, &failure);
	if (!err)
		err = recorder_check(&daemon->recorder,
				     store_answer(store, method, &query, &reply, &failure),
				     &failure);
	if (err)
		return service_reply_failure(link, err, &failure);
	return sd_json_variant_merge_object(&reply, backlog) < 0 ? -ENOMEM :
								   sd_varlink_reply(link, reply);
}

static int method_list_faults(sd_varlink *link, sd_json_variant *parameters,
			      sd_varlink_method_flags_t flags, void *daemon)
{
	return query_store(link, parameters, daemon, "ListFaults");
}

static int method_list_bugs(sd_varlink *link, sd_json_variant *parameters,
			    sd_varlink_method_flags_t flags, void *daemon)
{
	return query_store(link, parameters, daemon, "ListBugs");
}

static int method_describe_bug(sd_varlink *link, sd_json_variant *parameters,
			       sd_varlink_method_flags_t flags, void *daemon)
{
	return query_store(link, parameters, daemon, "DescribeBug");
}

static int method_wait(sd_varlink *link, sd_json_variant *parameters,
		       sd_varlink_method_flags_t flags, void *data)
{
	struct daemon *daemon = data;
	struct store *store = daemon->recorder.store;

	if (flags & SD_VARLINK_METHOD_ONEWAY)
		return 0;
	if (store && store_last_id(store) != json_integer(parameters, "last"))
		return sd_varlink_reply(link, NULL);
	return waiters_add(&daemon->waiters, link);
}

static void on_disconnect(sd_varlink_server *server, sd_varlink *link, void *data)
{
	struct daemon *daemon = data;

	clients_forget(daemon->clients, link);
	waiters_remove(&daemon->waiters, link);
}

static int method_describe(sd_varlink *link, sd_json_variant *parameters,
			   sd_varlink_method_flags_t flags, void *data)
{
	const char *modes[MTECTL_CHECK_ASYMM + 1] = {}, **next = modes, *forbidden = NULL;
	__autojson sd_json_variant *reply = NULL;
	struct daemon *daemon = data;
	struct failure failure;
	bool ready = !daemon_ready(daemon, &failure);

	for (unsigned int mode = MTECTL_CHECK_SYNC; ready && mode <= MTECTL_CHECK_ASYMM; mode++)
		if (daemon->modes & 1U << mode)
			*next++ = mode_name(mode);
	if (ready && sd_json_variant_by_key(parameters, "device"))
		forbidden = caller_forbidden_call(link, json_boolean(parameters, "device"));
	if (describe_backlog(daemon, caller_uid(link), 0, &reply) < 0 ||
	    sd_json_variant_merge_objectbo(&reply, SD_JSON_BUILD_PAIR_STRING("version", VERSION),
					   JSON_PAIR_TEXT("problem", ready ? NULL : failure.text),
					   SD_JSON_BUILD_PAIR_STRV("modes", (char **)modes),
					   JSON_PAIR_TEXT("forbidden", forbidden)) < 0)
		return -ENOMEM;
	return sd_varlink_reply(link, reply);
}

int service_start(struct daemon *daemon)
{
	__cleanup(sd_varlink_server_unrefp) sd_varlink_server *started = NULL;
	int err;

	err = sd_varlink_server_new(&started, SD_VARLINK_SERVER_ACCOUNT_UID |
						      SD_VARLINK_SERVER_INHERIT_USERDATA);
	if (err < 0)
		return err;
	sd_varlink_server_set_userdata(started, daemon);

	err = sd_varlink_server_set_info(started, "mtectl", "mtectld", VERSION, "man:mtectld(8)");
	if (err >= 0)
		err = sd_varlink_server_add_interface(started, &vl_interface_io_mtectl);
	if (err >= 0)
		err = sd_varlink_server_bind_method_many(
			started, INTERFACE ".Enable", method_enable, INTERFACE ".Disable",
			method_disable, INTERFACE ".ListProcesses", method_list_processes,
			INTERFACE ".ListFaults", method_list_faults, INTERFACE ".ListBugs",
			method_list_bugs, INTERFACE ".Describe", method_describe,
			INTERFACE ".DescribeBug", method_describe_bug, INTERFACE ".Wait",
			method_wait, INTERFACE ".Reload", method_reload);
	if (err >= 0)
		err = sd_varlink_server_bind_disconnect(started, on_disconnect);
	return err < 0 ? err : clients_listen(daemon->event, started, &daemon->clients);
}
