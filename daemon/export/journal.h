/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Sends faults to the journal, at a bounded rate for each bug. */
#ifndef EXPORT_JOURNAL_H
#define EXPORT_JOURNAL_H

#include <systemd/sd-event.h>
#include <systemd/sd-json.h>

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

#endif
