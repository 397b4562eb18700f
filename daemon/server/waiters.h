/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Clients that wait for the next fault. They fetch it themselves, so a stuck one costs nothing. */
#ifndef SERVER_WAITERS_H
#define SERVER_WAITERS_H

#include <systemd/sd-varlink.h>

struct waiters {
	sd_varlink **links; /* no more than the server has connections */
	size_t count;
};

int waiters_add(struct waiters *waiters, sd_varlink *link);
void waiters_remove(struct waiters *waiters, sd_varlink *link);
void waiters_wake(struct waiters *waiters);
void waiters_free(struct waiters *waiters);

#endif
