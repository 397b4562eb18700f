// SPDX-License-Identifier: GPL-2.0-or-later
/* Identifies a client by its socket's credentials. */
#include <string.h>
#include <systemd/sd-login.h>

#include "base/cleanup.h"
#include "kernel/sandbox.h"
#include "server/caller.h"

uid_t caller_uid(sd_varlink *link)
{
	uid_t uid;

	return sd_varlink_get_peer_uid(link, &uid) < 0 ? (uid_t)-1 : uid;
}

static int open_caller(sd_varlink *link, struct process *caller)
{
	struct failure ignored;
	pid_t pid = 0;

	sd_varlink_get_peer_pid(link, &pid);
	return process_open(pid, caller, &ignored);
}

/* sudo makes every caller root, but the login's user stays known. */
struct change_reason caller_reason(sd_varlink *link, const char *why)
{
	__cleanup(process_close) struct process caller = PROCESS_NONE;
	__cleanup(fclosep) FILE *file = NULL;
	struct change_reason reason = { .why = why };
	__autofree char *unit = NULL;
	char login[16] = "";

	if (!open_caller(link, &caller)) {
		file = process_fopen(&caller, "loginuid");
		sd_pidfd_get_unit(caller.pidfd, &unit);
	}
	if (!file || !fgets(login, sizeof(login), file) || !strcmp(login, "4294967295"))
		*login = '\0';
	snprintf(reason.who, sizeof(reason.who), "root%s%s, pid %d in %s",
		 *login ? ", logged in as uid " : "", login, caller.pid, unit ?: "no unit");
	return reason;
}

const char *caller_forbidden_call(sd_varlink *link, bool by_device)
{
	__cleanup(process_close) struct process caller = PROCESS_NONE;
	const char *call = NULL;

	if (!open_caller(link, &caller))
		sandbox_find_forbidden_call(&caller, preloaded_caller(by_device), &call);
	return call;
}
