// SPDX-License-Identifier: GPL-2.0-or-later
/* Calls mtectld over its varlink socket, and words its errors for the operator. */
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <systemd/sd-varlink.h>

#include "api/interface.h"
#include "base/cleanup.h"
#include "base/text.h"
#include "cli/client.h"

#define CONNECT_SECONDS 45

static int describe_error(const char *error, sd_json_variant *details, struct failure *failure)
{
	if (json_string(details, "message"))
		return fail(failure, -EIO, "%s", json_string(details, "message"));
	if (!strcmp(error, SD_VARLINK_ERROR_PERMISSION_DENIED))
		return fail(failure, -EPERM,
			    "permission denied: only root may change a process, or see "
			    "another user's; use sudo");
	return fail(failure, -EIO, "mtectld answered %s; see 'journalctl -u mtectld'", error);
}

/*
 * Any user can fill the socket's backlog. sd_varlink_connect_address() does not block, and
 * would then fail, so connect here and wait for a place.
 */
static int connect_daemon(sd_varlink **link)
{
	const struct sockaddr_un address = { AF_UNIX, SOCKET_PATH };
	const struct timeval timeout = { .tv_sec = CONNECT_SECONDS };
	__autoclose int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	int err;

	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout)) ||
	    connect(fd, (const struct sockaddr *)&address, sizeof(address)))
		return -errno;
	err = sd_varlink_connect_fd(link, fd);
	if (err >= 0)
		fd = -1;
	return err;
}

int client_call(const char *method, sd_json_variant *parameters, sd_json_variant **reply,
		struct failure *failure)
{
	__cleanup(sd_varlink_close_unrefp) sd_varlink *link = NULL;
	sd_json_variant *answer;
	const char *error;
	char name[64];
	int err;

	err = connect_daemon(&link);
	if (err == -ENOENT || err == -ECONNREFUSED)
		return fail(failure, -ECONNREFUSED,
			    "mtectld is not running; run 'systemctl start mtectld'");

	snprintf(name, sizeof(name), INTERFACE ".%s", method);
	if (err >= 0 && !strcmp(method, "Wait"))
		err = sd_varlink_set_relative_timeout(link, UINT64_MAX);
	if (err >= 0)
		err = sd_varlink_call(link, name, parameters, &answer, &error);
	if (err < 0)
		return fail(failure, err,
			    "no answer from mtectld: %m; see 'systemctl status mtectld'");
	if (error)
		return describe_error(error, answer, failure);
	*reply = sd_json_variant_ref(answer);
	return 0;
}
