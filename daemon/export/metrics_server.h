/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Serves GET /metrics. */
#ifndef EXPORT_METRICS_SERVER_H
#define EXPORT_METRICS_SERVER_H

#include <sys/socket.h>

#include "export/metrics.h"

struct metrics_server;

/* Makes *@server, which may be NULL, one that listens at @address. It is NULL for AF_UNSPEC. */
int metrics_server_move(struct metrics_server **server, const struct sockaddr_storage *address,
			sd_event *event, struct job_queues *jobs,
			const struct metrics_sources *sources, struct failure *failure);
void metrics_server_stop(struct metrics_server *server);

#endif
