/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef DAEMON_METRICS_H
#define DAEMON_METRICS_H

#include <stdio.h>
#include <sys/socket.h>

#include "failure.h"

struct daemon;
struct metrics;

/* Serves /metrics at @address from now on, or with AF_UNSPEC stops. */
int metrics_listen(struct daemon *daemon, const struct sockaddr_storage *address,
		   struct failure *failure);
/* In Prometheus's text format. */
void metrics_write(struct daemon *daemon, FILE *out);

#endif
