// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/cleanup.h"
#include "enforce/status.h"
#include "server/clients.h"
#include "server/process_list.h"
#include "server/service.h"

struct request {
	struct job job;
	sd_varlink *link;
	uid_t viewer;
	pid_t pid;
	int err;
	bool is_denied;
	struct failure failure;
	sd_json_variant *list;
};

static int list_one(struct module *module, struct request *request)
{
	__cleanup(process_close) struct process process = PROCESS_NONE;
	__autojson sd_json_variant *status = NULL;
	int err = process_open(request->pid, &process, &request->failure);

	request->is_denied = !err && request->viewer && request->viewer != process_owner(&process);
	if (err || request->is_denied)
		return err;
	err = status_describe(module, &process, true, &status, &request->failure);
	if (!err && sd_json_variant_new_array(&request->list, &status, 1) < 0)
		return fail(&request->failure, -ENOMEM, "%m");
	return err;
}

static void make_list(void *data)
{
	__cleanup(module_disconnectp) struct module *module = NULL;
	struct request *request = data;
	int err = module_connect(&module);

	if (!err && request->pid) {
		request->err = list_one(module, request);
		return;
	}
	err = err ?: status_list(module, request->viewer, NULL, &request->list);
	request->err = err ? fail(&request->failure, err, "cannot list processes: %m") : 0;
}

static void answer(void *data)
{
	__autofree struct request *request = data;

	if (request->is_denied)
		sd_varlink_error(request->link, SD_VARLINK_ERROR_PERMISSION_DENIED, NULL);
	else if (request->err)
		service_reply_failure(request->link, request->err, &request->failure);
	else
		sd_varlink_replybo(request->link,
				   SD_JSON_BUILD_PAIR_VARIANT("processes", request->list));
	sd_json_variant_unref(request->list);
	sd_varlink_unref(request->link);
}

int process_list_request(struct job_queues *jobs, sd_varlink *link, uid_t viewer, pid_t pid)
{
	struct request *request;
	struct failure failure;
	int err;

	/* A request outlives a client that hangs up. */
	if (viewer && (job_count(jobs, JOB_LIST, viewer) >= MAX_CLIENTS_OF_USER ||
		       job_count_all(jobs, JOB_LIST) >= MAX_CLIENTS_OF_ALL_USERS))
		return service_reply_failure(
			link, fail(&failure, -EBUSY, "too many lists are being made; try again"),
			&failure);
	request = malloc(sizeof(*request));
	if (!request)
		return -ENOMEM;
	/* Root has a queue for each process, so that one which hangs keeps no other from view. */
	*request = (struct request){
		.job = { viewer ? JOB_LIST : JOB_LIST_FOR_ROOT, viewer ?: (uint32_t)pid, make_list,
			 answer, .data = request },
		.link = sd_varlink_ref(link),
		.viewer = viewer,
		.pid = pid,
	};
	request->err = fail(&request->failure, -EAGAIN, "mtectld cannot start a thread; try again");
	err = job_add(jobs, &request->job);
	if (err) {
		sd_varlink_unref(link);
		free(request);
	}
	return err;
}
