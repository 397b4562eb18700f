/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Where finished reports go: the store, and then a listener that exports them. */
#ifndef FAULT_RECORDER_H
#define FAULT_RECORDER_H

#include <systemd/sd-json.h>

#include "policy/policy.h"
#include "store/retention.h"

struct recorder {
	struct store *store; /* NULL while it cannot be opened; see recorder_store() */
	struct retention retention;
	int64_t last_expiry;
	bool failing;
	/* Called in the loop. @id is the report's in the store, or negative if storing failed. */
	void (*listener)(sd_json_variant *report, int64_t id, void *data);
	void *listener_data;
};

/* Where a report came from. */
struct provenance {
	uint64_t epoch, site;
	int64_t repeats; /* 0 for a record */
	uid_t owner;
};

/* Opens the store unless it is open. A damaged one is set aside, and a new one made. */
int recorder_store(struct recorder *recorder, struct store **store, struct failure *failure);
/* Takes the result of a use of the store, and returns it. The store may be closed afterwards. */
int recorder_check(struct recorder *recorder, int err, struct failure *failure);
void recorder_set_retention(struct recorder *recorder, struct retention retention);
/* A record reaches the listener even if the store fails. Adding it again does no harm. */
int recorder_add(struct recorder *recorder, sd_json_variant *report, struct provenance from);
void recorder_close(struct recorder *recorder);

#endif
