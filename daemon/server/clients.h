/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The control socket's connections, and the limits on them. */
#ifndef SERVER_CLIENTS_H
#define SERVER_CLIENTS_H

#include <systemd/sd-varlink.h>

#define MAX_REQUEST_KIB 16
#define MAX_CLIENTS_OF_ROOT 1024
#define MAX_CLIENTS_OF_USER 16
#define MAX_CLIENTS_OF_ALL_USERS 64

struct clients;

/* @server must account for users, and not be attached to the loop. */
int clients_listen(sd_event *event, sd_varlink_server *server, struct clients **clients);
/* To be called when @link disconnects. */
void clients_forget(struct clients *clients, sd_varlink *link);
/* Leaves the call on @link open until clients_wake(). A client then fetches the news itself. */
void clients_add_waiter(struct clients *clients, sd_varlink *link);
void clients_wake(struct clients *clients);
void clients_close(struct clients *clients);

#endif
