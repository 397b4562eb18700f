/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef EXPORT_METRICS_H
#define EXPORT_METRICS_H

#include <stdio.h>
#include <sys/socket.h>

#include "policy/policy.h"

struct daemon;
struct metrics;

/* Serves /metrics at @address from now on, or with AF_UNSPEC stops. */
int metrics_listen(struct daemon *daemon, const struct sockaddr_storage *address,
		   struct failure *failure);
/* The two parts of the page, in Prometheus's text format. The second is for a job. */
void metrics_write(struct daemon *daemon, FILE *out);
void metrics_write_processes(const struct policy *policy, FILE *out);

#endif
