// SPDX-License-Identifier: GPL-2.0-or-later
/* The varlink methods: who may call them, and what they take and give. */
#include <string.h>

#include "api/interface.h"
#include "base/cleanup.h"
#include "base/text.h"
#include "enforce/status.h"
#include "server/caller.h"
#include "server/clients.h"
#include "server/service.h"
#include "store/store_query.h"

#define PARAMETER(name, type, parser, structure, member, flags) \
	{ name, type, sd_json_dispatch_##parser, offsetof(structure, member), flags }
#define ANY_NUMBER _SD_JSON_VARIANT_TYPE_INVALID

struct service {
	struct service_backend backend;
	struct clients *clients;
};

DEFINE_CLEANUP(struct service *, service_stop)

static int reply_failure(sd_varlink *link, int err, const struct failure *failure)
{
	const char *name = INTERFACE ".Failed";

	if (err == -ESRCH)
		name = INTERFACE ".NoSuchProcess";
	else if (err == -ENODEV || err == -EOPNOTSUPP)
		name = INTERFACE ".HostUnable";
	return sd_varlink_errorbo(link, name, JSON_PAIR_TEXT("message", failure->text));
}

static int reply_denied(sd_varlink *link)
{
	return sd_varlink_error(link, SD_VARLINK_ERROR_PERMISSION_DENIED, NULL);
}

static int get_modes(const struct service *service, unsigned int *modes, struct failure *failure)
{
	return service->backend.get_modes(service->backend.data, modes, failure);
}

/* A call of Enable, Disable or Reload that waits for its change to end. */
struct pending_change {
	sd_varlink *link; /* NULL if the caller wants no reply */
	char why[];
};

static void reply_change(sd_varlink *link, const struct change_result *result)
{
	if (result->err)
		reply_failure(link, result->err, &result->failure);
	else if (result->unit)
		sd_varlink_replybo(link, SD_JSON_BUILD_PAIR_STRING("unit", result->unit),
				   SD_JSON_BUILD_PAIR_VARIANT("processes", result->status));
	else if (result->status)
		sd_varlink_replybo(link, SD_JSON_BUILD_PAIR_VARIANT("status", result->status));
	else
		sd_varlink_reply(link, NULL);
}

static void on_change_done(const struct change_result *result, void *data)
{
	__autofree struct pending_change *pending = data;

	if (pending->link)
		reply_change(pending->link, result);
	sd_varlink_unref(pending->link);
}

static int submit_change(const struct service *service, sd_varlink *link,
			 sd_varlink_method_flags_t flags, struct change_request *request,
			 const char *why)
{
	enum mtectl_check mode = request->rule.setting.mode;
	struct change_result refusal = {};
	struct pending_change *pending;
	unsigned int modes;
	int err = get_modes(service, &modes, &refusal.failure);

	if (!err && mode != MTECTL_CHECK_OFF && !(modes & 1U << mode))
		err = fail(&refusal.failure, -EOPNOTSUPP,
			   "this CPU has no %s mode; use --mode sync", mode_name(mode));
	if (err)
		return reply_failure(link, err, &refusal.failure);

	pending = malloc(sizeof(*pending) + strlen(why) + 1);
	if (!pending)
		return -ENOMEM;
	pending->link = flags & SD_VARLINK_METHOD_ONEWAY ? NULL : sd_varlink_ref(link);
	memcpy(pending->why, why, strlen(why) + 1);
	request->reason = caller_reason(link, pending->why);
	request->done = on_change_done;
	request->data = pending;
	refusal.err = policy_manager_submit(service->backend.policy, request, &refusal.failure);
	if (refusal.err)
		on_change_done(&refusal, pending);
	return 0;
}

/* The parameters of Enable and Disable. */
struct change {
	int32_t pid;
	const char *unit, *mode, *why;
	struct setting setting;
};

static int serve_change(sd_varlink *link, sd_json_variant *parameters,
			sd_varlink_method_flags_t flags, const struct service *service, bool enable)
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
		PARAMETER("heap_only", SD_JSON_VARIANT_BOOLEAN, stdbool, struct change,
			  setting.heap_only, 0),
		PARAMETER("force", SD_JSON_VARIANT_BOOLEAN, stdbool, struct change, setting.force,
			  0),
		{},
	};
	struct change change = { .setting = SETTING_DEFAULT };
	struct change_request request = { .disables = !enable };
	struct failure failure;
	int err = sd_varlink_dispatch(link, parameters, table, &change);

	if (err)
		return err;
	if (!change.pid == !change.unit)
		return sd_varlink_error_invalid_parameter_name(link, "pid");
	if (change.mode && mode_parse(change.mode, &change.setting.mode))
		return sd_varlink_error_invalid_parameter_name(link, "mode");
	if (caller_uid(link) != 0)
		return reply_denied(link);

	request.kind = change.unit ? CHANGE_UNIT : CHANGE_PROCESS;
	request.pid = change.pid;
	if (enable)
		request.rule.setting = change.setting;
	err = change.unit ? rule_set_unit(&request.rule, change.unit, &failure) : 0;
	if (err)
		return reply_failure(link, err, &failure);
	if (!change.why)
		change.why = enable ? "asked to enable" : "asked to disable";
	return submit_change(service, link, flags, &request, change.why);
}

static int method_enable(sd_varlink *link, sd_json_variant *parameters,
			 sd_varlink_method_flags_t flags, void *service)
{
	return serve_change(link, parameters, flags, service, true);
}

static int method_disable(sd_varlink *link, sd_json_variant *parameters,
			  sd_varlink_method_flags_t flags, void *service)
{
	return serve_change(link, parameters, flags, service, false);
}

static int method_reload(sd_varlink *link, sd_json_variant *parameters,
			 sd_varlink_method_flags_t flags, void *service)
{
	if (caller_uid(link) != 0)
		return reply_denied(link);
	return submit_change(service, link, flags,
			     &(struct change_request){ .kind = CHANGE_RELOAD },
			     json_string(parameters, "why") ?: "asked to reload");
}

/* A call of ListProcesses. Reading processes can take long, so it is a job. */
struct pending_list {
	struct job job;
	sd_varlink *link;
	uid_t viewer;
	pid_t pid; /* 0 for all that the viewer may see */
	int err;
	bool is_denied;
	struct failure failure;
	sd_json_variant *list;
};

static int list_one_process(struct pending_list *pending)
{
	__cleanup(process_close) struct process process = PROCESS_NONE;
	__autojson sd_json_variant *status = NULL;
	int err = process_open(pending->pid, &process, &pending->failure);

	if (err)
		return err;
	pending->is_denied = pending->viewer && pending->viewer != process_owner(&process);
	if (pending->is_denied)
		return 0;
	err = status_describe(&process, true, &status, &pending->failure);
	if (err)
		return err;
	if (sd_json_variant_new_array(&pending->list, &status, 1) < 0)
		return fail(&pending->failure, -ENOMEM, "%m");
	return 0;
}

static void make_list(void *data)
{
	struct pending_list *pending = data;

	if (pending->pid)
		pending->err = list_one_process(pending);
	else
		pending->err =
			status_list(pending->viewer, NULL, &pending->list, &pending->failure);
}

static void on_list_done(void *data)
{
	__autofree struct pending_list *pending = data;

	if (pending->is_denied)
		reply_denied(pending->link);
	else if (pending->err)
		reply_failure(pending->link, pending->err, &pending->failure);
	else
		sd_varlink_replybo(pending->link,
				   SD_JSON_BUILD_PAIR_VARIANT("processes", pending->list));
	sd_json_variant_unref(pending->list);
	sd_varlink_unref(pending->link);
}

static int submit_list(struct job_queues *jobs, sd_varlink *link, pid_t pid)
{
	uid_t viewer = caller_uid(link);
	struct pending_list *pending;
	struct failure failure;

	/* A job outlives a client that hangs up, so the limits on connections do not bound them. */
	if (viewer && (job_count(jobs, JOB_LIST, viewer) >= MAX_CLIENTS_OF_USER ||
		       job_count_all(jobs, JOB_LIST) >= MAX_CLIENTS_OF_ALL_USERS))
		return reply_failure(
			link, fail(&failure, -EBUSY, "too many lists are being made; try again"),
			&failure);
	pending = malloc(sizeof(*pending));
	if (!pending)
		return -ENOMEM;
	/* Root has a queue for each process, so that one which hangs keeps no other from view. */
	*pending = (struct pending_list){
		.job = { viewer ? JOB_LIST : JOB_LIST_FOR_ROOT, viewer ? viewer : (uint32_t)pid,
			 make_list, on_list_done, .data = pending },
		.link = sd_varlink_ref(link),
		.viewer = viewer,
		.pid = pid,
	};
	pending->err = fail(&pending->failure, -EAGAIN, "mtectld cannot start a thread; try again");
	if (job_add(jobs, &pending->job))
		on_list_done(pending);
	return 0;
}

static int method_list_processes(sd_varlink *link, sd_json_variant *parameters,
				 sd_varlink_method_flags_t flags, void *data)
{
	static const sd_json_dispatch_field table[] = {
		{ "pid", ANY_NUMBER, sd_json_dispatch_int32, 0, 0 }, {}
	};
	const struct service *service = data;
	struct failure failure;
	unsigned int modes;
	int32_t pid = 0;
	int err = sd_varlink_dispatch(link, parameters, table, &pid);

	if (err || flags & SD_VARLINK_METHOD_ONEWAY)
		return err;
	err = get_modes(service, &modes, &failure);
	if (err)
		return reply_failure(link, err, &failure);
	return submit_list(service->backend.jobs, link, pid);
}

static int describe_backlog(const struct service *service, uid_t viewer, int64_t pid,
			    sd_json_variant **fields)
{
	struct fault_pipeline *pipeline = *service->backend.pipeline;
	struct backlog backlog = {};

	if (pipeline)
		backlog = fault_pipeline_settle(pipeline, viewer, pid);
	return sd_json_buildo(fields, SD_JSON_BUILD_PAIR_UNSIGNED("pending", backlog.pending),
			      SD_JSON_BUILD_PAIR_UNSIGNED("foreign", backlog.foreign),
			      SD_JSON_BUILD_PAIR_UNSIGNED("dropped", backlog.dropped));
}

/* Serves ListFaults, ListBugs and DescribeBug. */
static int query_store(sd_varlink *link, sd_json_variant *parameters, const struct service *service,
		       const char *method)
{
	struct query query = { .viewer = caller_uid(link) };
	__autojson sd_json_variant *reply = NULL, *backlog = NULL;
	struct failure failure;
	struct store *store;
	int err = sd_varlink_dispatch(link, parameters, query_fields, &query);

	if (err)
		return err;
	if (describe_backlog(service, query.viewer, query.pid, &backlog) < 0)
		return -ENOMEM;
	err = recorder_store(service->backend.recorder, &store, &failure);
	if (!err)
		err = recorder_check(service->backend.recorder,
				     store_answer(store, method, &query, &reply, &failure),
				     &failure);
	if (err)
		return reply_failure(link, err, &failure);
	if (sd_json_variant_merge_object(&reply, backlog) < 0)
		return -ENOMEM;
	return sd_varlink_reply(link, reply);
}

static int method_list_faults(sd_varlink *link, sd_json_variant *parameters,
			      sd_varlink_method_flags_t flags, void *service)
{
	return query_store(link, parameters, service, "ListFaults");
}

static int method_list_bugs(sd_varlink *link, sd_json_variant *parameters,
			    sd_varlink_method_flags_t flags, void *service)
{
	return query_store(link, parameters, service, "ListBugs");
}

static int method_describe_bug(sd_varlink *link, sd_json_variant *parameters,
			       sd_varlink_method_flags_t flags, void *service)
{
	return query_store(link, parameters, service, "DescribeBug");
}

static int method_wait(sd_varlink *link, sd_json_variant *parameters,
		       sd_varlink_method_flags_t flags, void *data)
{
	const struct service *service = data;
	struct store *store = service->backend.recorder->store;

	if (flags & SD_VARLINK_METHOD_ONEWAY)
		return 0;
	if (store && store_last_id(store) != json_integer(parameters, "last"))
		return sd_varlink_reply(link, NULL);
	clients_add_waiter(service->clients, link);
	return 0;
}

static void on_disconnect(sd_varlink_server *server, sd_varlink *link, void *data)
{
	const struct service *service = data;

	clients_forget(service->clients, link);
}

static int method_describe(sd_varlink *link, sd_json_variant *parameters,
			   sd_varlink_method_flags_t flags, void *data)
{
	const char *modes[MTECTL_CHECK_ASYMM + 1] = {}, **next = modes, *forbidden = NULL;
	__autojson sd_json_variant *reply = NULL;
	const struct service *service = data;
	struct failure failure;
	unsigned int working;
	bool ready = !get_modes(service, &working, &failure);

	for (unsigned int mode = MTECTL_CHECK_SYNC; ready && mode <= MTECTL_CHECK_ASYMM; mode++)
		if (working & 1U << mode)
			*next++ = mode_name(mode);
	if (ready && sd_json_variant_by_key(parameters, "device"))
		forbidden = caller_forbidden_call(link, json_boolean(parameters, "device"));
	if (describe_backlog(service, caller_uid(link), 0, &reply) < 0 ||
	    sd_json_variant_merge_objectbo(&reply, SD_JSON_BUILD_PAIR_STRING("version", VERSION),
					   JSON_PAIR_TEXT("problem", ready ? NULL : failure.text),
					   SD_JSON_BUILD_PAIR_STRV("modes", (char **)modes),
					   JSON_PAIR_TEXT("forbidden", forbidden)) < 0)
		return -ENOMEM;
	return sd_varlink_reply(link, reply);
}

static int bind_methods(sd_varlink_server *server)
{
	int err;

	err = sd_varlink_server_set_info(server, "mtectl", "mtectld", VERSION, "man:mtectld(8)");
	if (err >= 0)
		err = sd_varlink_server_add_interface(server, &vl_interface_io_mtectl);
	if (err >= 0)
		err = sd_varlink_server_bind_method_many(
			server, INTERFACE ".Enable", method_enable, INTERFACE ".Disable",
			method_disable, INTERFACE ".ListProcesses", method_list_processes,
			INTERFACE ".ListFaults", method_list_faults, INTERFACE ".ListBugs",
			method_list_bugs, INTERFACE ".Describe", method_describe,
			INTERFACE ".DescribeBug", method_describe_bug, INTERFACE ".Wait",
			method_wait, INTERFACE ".Reload", method_reload);
	if (err >= 0)
		err = sd_varlink_server_bind_disconnect(server, on_disconnect);
	return err;
}

int service_start(sd_event *event, const struct service_backend *backend, struct service **service)
{
	__cleanup(service_stopp) struct service *started = calloc(1, sizeof(*started));
	__cleanup(sd_varlink_server_unrefp) sd_varlink_server *server = NULL;
	int err;

	if (!started)
		return -ENOMEM;
	started->backend = *backend;
	err = sd_varlink_server_new(&server, SD_VARLINK_SERVER_ACCOUNT_UID |
						     SD_VARLINK_SERVER_INHERIT_USERDATA);
	if (err < 0)
		return err;
	sd_varlink_server_set_userdata(server, started);
	err = bind_methods(server);
	if (err < 0)
		return err;
	err = clients_listen(event, server, &started->clients);
	if (err)
		return err;
	*service = TAKE(started);
	return 0;
}

void service_stop(struct service *service)
{
	if (service)
		clients_close(service->clients);
	free(service);
}

void service_wake_waiters(struct service *service)
{
	clients_wake(service->clients);
}
