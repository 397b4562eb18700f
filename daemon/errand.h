/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Work that a process can drag out: it chooses how much there is to read of it, and with a file
 * system of its own, how long a read takes. So such work is done beside the loop, in one queue for
 * each kind and user, and a user can hold up only their own.
 */
#ifndef DAEMON_ERRAND_H
#define DAEMON_ERRAND_H

#include <stdbool.h>
#include <sys/queue.h>
#include <systemd/sd-event.h>

enum errand_kind {
	ERRAND_EXAMINE,
	ERRAND_SYMBOLISE,
	ERRAND_ATTACH,
	ERRAND_LIST,
	ERRAND_LIST_FOR_ROOT,
	ERRAND_CENSUS,
};

struct errand {
	enum errand_kind kind;
	uint32_t user;
	/* Runs in a thread, and is left out if none can be made. */
	void (*run)(void *data);
	/* Runs in the loop afterwards, and may free the errand or add it again. */
	void (*done)(void *data);
	void *data;
	STAILQ_ENTRY(errand) link;
};

struct errands;

int errands_new(sd_event *event, struct errands **errands);
/* Errands that have not ended are left to the process's exit. */
void errands_free(struct errands *errands);

int errands_add(struct errands *errands, struct errand *errand);
/* Those that run or wait. */
size_t errands_count(const struct errands *errands, enum errand_kind kind, uint32_t user);
size_t errands_count_all(const struct errands *errands, enum errand_kind kind);
/* For when the loop has ended. False if no errand ends before @deadline, in monotonic time. */
bool errands_wait(struct errands *errands, int64_t deadline);

#endif
