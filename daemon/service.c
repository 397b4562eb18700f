// SPDX-License-Identifier: GPL-2.0-or-later
/* The varlink methods: who may call them, and what they take and give. */
#include <sys/stat.h>

#include "cleanup.h"
#include "interface.h"
#include "protect.h"
#include "service.h"
#include "status.h"
#include "store_query.h"
#include "text.h"

#define PARAMETER(name, type, parser, structure, member, flags) \
	{ name, type, sd_json_dispatch_##parser, offsetof(structure, member), flags }
#define ANY_NUMBER _SD_JSON_VARIANT_TYPE_INVALID

#define BACKLOG_PAIRS(daemon)                                                                \
	SD_JSON_BUILD_PAIR_UNSIGNED("pending",                                               \
				    (daemon)->intake ? intake_settle((daemon)->intake) : 0), \
		SD_JSON_BUILD_PAIR_UNSIGNED(                                                 \
			"dropped", (daemon)->intake ? intake_dropped((daemon)->intake) : 0)

struct change {
	int32_t pid;
	const char *mode;
	struct setting setting;
};

static int reply_failure(sd_varlink *link, int err, const struct failure *failure)
{
	const char *name = INTERFACE ".Failed";

	if (err == -ESRCH)
		name = INTERFACE ".NoSuchProcess";
	else if (err == -ENODEV || err == -EOPNOTSUPP)
		name = INTERFACE ".HostUnable";
	return sd_varlink_errorbo(link, name, JSON_PAIR_TEXT("message", failure->text));
}

/* Someone who cannot be identified sees nothing. */
static uid_t caller_of(sd_varlink *link)
{
	uid_t uid;

	return sd_varlink_get_peer_uid(link, &uid) < 0 ? (uid_t)-1 : uid;
}

static void log_change(sd_varlink *link, sd_json_variant *status)
{
	__autofree char *exe = text_for_terminal(json_string(status, "exe") ?: "?");
	pid_t caller = 0;

	sd_varlink_get_peer_pid(link, &caller);
	log_notice("%s (pid %" PRIi64 ") is now in mode %s%s, at the request of pid %d", exe ?: "?",
		   json_integer(status, "pid"), json_string(status, "mode"),
		   json_boolean(status, "audit") ? ", auditing" : "", caller);
}

/* @setting is NULL to disable. */
static int change_process(sd_varlink *link, struct daemon *daemon, pid_t pid,
			  const struct setting *setting)
{
	__cleanup(process_close) struct process process = PROCESS_NONE;
	__autojson sd_json_variant *status = NULL;
	struct failure failure;
	int err;

	if (caller_of(link) != 0)
		return sd_varlink_error(link, SD_VARLINK_ERROR_PERMISSION_DENIED, NULL);

	err = daemon_ready(daemon, &failure);
	if (!err && setting && !(daemon->modes & 1U << setting->mode))
		err = fail(&failure, -EOPNOTSUPP, "this CPU has no %s mode; use --mode sync",
			   mode_name(setting->mode));
	if (!err)
		err = process_open(pid, &process, &failure);
	if (!err)
		err = setting ? protect_enable(daemon->module, &process, *setting, &failure) :
				protect_disable(daemon->module, &process, &failure);
	if (!err)
		err = status_describe(daemon->module, &process, false, &status, &failure);
	if (err)
		return reply_failure(link, err, &failure);

	log_change(link, status);
	return sd_varlink_replybo(link, SD_JSON_BUILD_PAIR_VARIANT("status", status));
}

static int method_enable(sd_varlink *link, sd_json_variant *parameters,
			 sd_varlink_method_flags_t flags, void *daemon)
{
	static const sd_json_dispatch_field table[] = {
		PARAMETER("pid", ANY_NUMBER, int32, struct change, pid, SD_JSON_MANDATORY),
		PARAMETER("mode", SD_JSON_VARIANT_STRING, const_string, struct change, mode,
			  SD_JSON_NULLABLE),
		PARAMETER("audit", SD_JSON_VARIANT_BOOLEAN, stdbool, struct change, setting.audit,
			  0),
		PARAMETER("stacks", SD_JSON_VARIANT_BOOLEAN, stdbool, struct change, setting.stacks,
			  0),
		{},
	};
	struct change change = { .setting = SETTING_DEFAULT };
	int err = sd_varlink_dispatch(link, parameters, table, &change);

	if (err)
		return err;
	if (change.mode && mode_parse(change.mode, &change.setting.mode))
		return sd_varlink_error_invalid_parameter_name(link, "mode");
	return change_process(link, daemon, change.pid, &change.setting);
}

static int dispatch_pid(sd_varlink *link, sd_json_variant *parameters, bool mandatory, int32_t *pid)
{
	const sd_json_dispatch_field table[] = {
		{ "pid", ANY_NUMBER, sd_json_dispatch_int32, 0, mandatory ? SD_JSON_MANDATORY : 0 },
		{},
	};

	return sd_varlink_dispatch(link, parameters, table, pid);
}

static int method_disable(sd_varlink *link, sd_json_variant *parameters,
			  sd_varlink_method_flags_t flags, void *daemon)
{
	int32_t pid = 0;

	return dispatch_pid(link, parameters, true, &pid) ?:
							    change_process(link, daemon, pid, NULL);
}

static int list_one_process(sd_varlink *link, struct daemon *daemon, pid_t pid)
{
	__cleanup(process_close) struct process process = PROCESS_NONE;
	__autojson sd_json_variant *status = NULL;
	struct failure failure;
	int err = process_open(pid, &process, &failure);

	if (!err && caller_of(link) != 0 && caller_of(link) != process_owner(&process))
		return sd_varlink_error(link, SD_VARLINK_ERROR_PERMISSION_DENIED, NULL);
	if (!err)
		err = status_describe(daemon->module, &process, true, &status, &failure);
	if (err)
		return reply_failure(link, err, &failure);
	return sd_varlink_replybo(
		link, SD_JSON_BUILD_PAIR_ARRAY("processes", SD_JSON_BUILD_VARIANT(status)));
}

static int method_list_processes(sd_varlink *link, sd_json_variant *parameters,
				 sd_varlink_method_flags_t flags, void *data)
{
	__autojson sd_json_variant *list = NULL;
	struct daemon *daemon = data;
	struct failure failure;
	int32_t pid = 0;
	int err = dispatch_pid(link, parameters, false, &pid);

	if (err)
		return err;
	err = daemon_ready(daemon, &failure);
	if (err)
		return reply_failure(link, err, &failure);
	if (pid)
		return list_one_process(link, daemon, pid);
	return status_list(daemon->module, caller_of(link), &list) ?:
		       sd_varlink_replybo(link, SD_JSON_BUILD_PAIR_VARIANT("processes", list));
}

/* Serves ListFaults, ListBugs and DescribeBug. */
static int query_store(sd_varlink *link, sd_json_variant *parameters, struct daemon *daemon,
		       const char *method)
{
	struct query query = { .viewer = caller_of(link) };
	__autojson sd_json_variant *reply = NULL, *backlog = NULL;
	struct failure failure;
	struct store *store;
	int err = sd_varlink_dispatch(link, parameters, query_fields, &query);

	if (err)
		return err;
	if (sd_json_buildo(&backlog, BACKLOG_PAIRS(daemon)) < 0)
		return -ENOMEM;
	err = recorder_store(&daemon->recorder, &store, &failure);
	if (!err)
		err = recorder_check(&daemon->recorder,
				     store_answer(store, method, &query, &reply, &failure),
				     &failure);
	if (err)
		return reply_failure(link, err, &failure);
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

static void on_disconnect(sd_varlink_server *server, sd_varlink *link, void *daemon)
{
	waiters_remove(&((struct daemon *)daemon)->waiters, link);
}

static int method_describe(sd_varlink *link, sd_json_variant *parameters,
			   sd_varlink_method_flags_t flags, void *data)
{
	const char *modes[MTECTL_CHECK_ASYMM + 1] = {}, **next = modes;
	struct daemon *daemon = data;
	struct failure failure;
	bool ready = !daemon_ready(daemon, &failure);

	for (unsigned int mode = MTECTL_CHECK_SYNC; ready && mode <= MTECTL_CHECK_ASYMM; mode++)
		if (daemon->modes & 1U << mode)
			*next++ = mode_name(mode);
	return sd_varlink_replybo(link, SD_JSON_BUILD_PAIR_STRING("version", VERSION),
				  JSON_PAIR_TEXT("problem", ready ? NULL : failure.text),
				  SD_JSON_BUILD_PAIR_STRV("modes", (char **)modes),
				  BACKLOG_PAIRS(daemon));
}

/* Started by hand, the daemon has to make the socket itself. */
static int listen_on_socket(sd_varlink_server *server)
{
	int sockets = sd_varlink_server_listen_auto(server);

	if (sockets)
		return sockets;
	if (mkdir("/run/mtectl", 0755) && errno != EEXIST)
		return -errno;
	return sd_varlink_server_listen_address(server, SOCKET_PATH, 0666);
}

int service_start(struct daemon *daemon, sd_varlink_server **server)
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
			method_wait);
	if (err >= 0)
		err = sd_varlink_server_bind_disconnect(started, on_disconnect);
	if (err >= 0)
		err = listen_on_socket(started);
	if (err >= 0)
		err = sd_varlink_server_attach_event(started, daemon->event,
						     SD_EVENT_PRIORITY_NORMAL);
	if (err < 0)
		return err;
	*server = TAKE(started);
	return 0;
}
