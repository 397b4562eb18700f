/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef EXPORT_JOURNAL_H
#define EXPORT_JOURNAL_H

#include <systemd/sd-event.h>
#include <systemd/sd-json.h>

/* packaging/mtectl.catalog explains these. */
#define MESSAGE_FAULT "5f1c3b0e8a6d4c27b9e04d7a61c2f853"
#define MESSAGE_CHANGE "c84a72d1093e4f6bb15d2e8c7a90f346"

#define JOURNAL_BUGS 64

/* One bug's entries in the present interval. */
struct journal_bug {
	char bug[32];
	unsigned int entries;
	sd_json_variant *latest;  /* of the faults that were held back */
	sd_json_variant *earlier; /* what tells each of the others from that one */
	int64_t latest_id;
};

struct journal {
	sd_event *event;
	sd_event_source *timer;
	struct journal_bug bugs[JOURNAL_BUGS];
};

/* @id is the fault's in the store, if it is positive. */
void journal_add(struct journal *journal, sd_json_variant *fault, int64_t id);
/* Writes what was held back. */
void journal_close(struct journal *journal);

/* Who asked for a change, and why it is made. */
struct change_reason {
	char who[128];
	const char *why;
};

void journal_change(const struct change_reason *reason, const char *unit, pid_t pid,
		    const char *format, ...) __attribute__((__format__(printf, 4, 5)));

#endif
