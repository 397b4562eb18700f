/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef DAEMON_STORE_H
#define DAEMON_STORE_H

#include <sys/types.h>
#include <systemd/sd-json.h>

#include "failure.h"

#define STORE_VERSION 1
#define STORE_PAGE 100

struct store;

/* Zero or NULL matches everything. */
struct query {
	int64_t id, after, since, until, pid;
	const char *unit, *bug;
	uid_t viewer;
};

int store_open(const char *path, struct store **store, struct failure *failure);
void store_close(struct store *store);

/* Returns the new fault's id, or a negative errno. */
int64_t store_add(struct store *store, sd_json_variant *report, int64_t time, uid_t owner,
		  struct failure *failure);
/* Each gives an array: of up to STORE_PAGE faults in order of id, or of all bugs by count. */
int store_faults(struct store *store, const struct query *query, sd_json_variant **faults,
		 struct failure *failure);
int store_bugs(struct store *store, const struct query *query, sd_json_variant **bugs,
	       struct failure *failure);

#endif
