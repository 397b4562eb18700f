/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef SERVER_SERVICE_H
#define SERVER_SERVICE_H

#include <systemd/sd-varlink.h>

#include "daemon.h"

int service_start(struct daemon *daemon);
int service_reply_failure(sd_varlink *link, int err, const struct failure *failure);

#endif
