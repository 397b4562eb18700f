/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Where finished reports go: the daemon's store, and a listener that exports them. */
#ifndef FAULT_RECORDER_H
#define FAULT_RECORDER_H

#include <systemd/sd-json.h>

#include "policy/policy.h"
#include "store/retention.h"

struct recorder {
	struct store *store;	   /* NULL while it cannot be opened; see recorder_store() */
	struct store *predecessor; /* was deleted or replaced, and has yet to hand over its sites */
	struct retention retention;
	int64_t next_expiry; /* by CLOCK_BOOTTIME */
	bool is_failing;
	/* Called once for each report. @id is the report's in the store, or negative if it waits. */
	void (*listener)(sd_json_variant *report, int64_t id, void *data);
	/* Called whenever a report has been stored, which may be long after the listener saw it. */
	void (*on_stored)(void *data);
	void *listener_data;
};

/* Where a report came from. */
struct provenance {
	uint64_t epoch, site;
	int64_t repeats;   /* 0 for a record */
	int64_t boot_time; /* see retention_note_clock() */
	uid_t owner;
};

/*
 * Gives the store that is now at the daemon's path, opening or making it if need be. A damaged one
 * is set aside. The pointer is valid until the next call of a function here.
 */
int recorder_store(struct recorder *recorder, struct store **store, struct failure *failure);
/* Takes the result of a use of the store, and returns it. The store may be closed afterwards. */
int recorder_check(struct recorder *recorder, int err, struct failure *failure);
void recorder_set_retention(struct recorder *recorder, struct retention retention);
/*
 * Stores a report in the form of fault_text_format(), unless its @uid is there already. Returns its
 * id or a negative errno. After any error but -EBADMSG a later attempt may succeed.
 */
int64_t recorder_save(struct recorder *recorder, const char *uid, const char *line,
		      struct provenance from);
/* Passes a report to the listener, with the result of recorder_save(). */
void recorder_announce(struct recorder *recorder, sd_json_variant *report, int64_t id);
/* For quiet moments: makes the file whole without its log, and safe from a power cut. */
void recorder_flush(struct recorder *recorder);
void recorder_close(struct recorder *recorder);

#endif
