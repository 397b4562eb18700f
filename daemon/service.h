/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef DAEMON_SERVICE_H
#define DAEMON_SERVICE_H

#include <systemd/sd-varlink.h>

#include "daemon.h"

int service_start(struct daemon *daemon, sd_varlink_server **server);

#endif
