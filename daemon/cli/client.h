/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The command's connection to mtectld. */
#ifndef CLI_CLIENT_H
#define CLI_CLIENT_H

#include <systemd/sd-json.h>

#include "base/failure.h"

/* Calls a method of the daemon. The caller frees @reply. -ECONNREFUSED: it is not running. */
int client_call(const char *method, sd_json_variant *parameters, sd_json_variant **reply,
		struct failure *failure);

#endif
