/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The SQLite file of one host's faults, or of a fleet's. docs/store.md has its format. */
#ifndef STORE_STORE_H
#define STORE_STORE_H

#include <stdbool.h>
#include <sys/types.h>
#include <systemd/sd-json.h>

#include "base/cleanup.h"
#include "base/failure.h"

#define STORE_VERSION 1

struct store;

enum store_use {
	STORE_READ,
	STORE_IMPORT,
	STORE_DAEMON,
};

/* Any function here gives -EUCLEAN if the file is damaged. */
int store_open(const char *path, enum store_use use, struct store **store, struct failure *failure);
/* Undoes what has not been committed. */
void store_close(struct store *store);
DEFINE_CLEANUP(struct store *, store_close)

/* What others have done to the files of a store that is open as STORE_DAEMON. */
enum store_state {
	STORE_CURRENT,
	STORE_CHANGED, /* it was written to, or its log has gone; close it and open it again */
	STORE_GONE,    /* its path is no longer this file; call store_detach() */
};

enum store_state store_state(struct store *store);
/* Removes the log, which would corrupt the next file at the path. The store can still be read. */
void store_detach(struct store *store);
/* Moves the log into the file and syncs that, unless another program is using the store. */
void store_flush(struct store *store);

int store_begin(struct store *store, struct failure *failure);
/* Commits if @err is 0, and otherwise undoes and returns it. */
int store_end(struct store *store, int err, struct failure *failure);

/*
 * Adds a line of JSON, inside a transaction. Returns the fault's id, 0 if it was there already,
 * or a negative errno: -EBADMSG if the line is not a fault.
 */
int64_t store_add(struct store *store, const char *line, uid_t owner, struct failure *failure);
/* 0 if there is none. */
int64_t store_find(struct store *store, const char *uid);
int64_t store_last_id(struct store *store);
/* Makes later faults get ids above @last_id, inside a transaction. */
int store_skip_ids(struct store *store, int64_t last_id, struct failure *failure);

#endif
