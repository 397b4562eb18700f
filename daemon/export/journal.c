// SPDX-License-Identifier: GPL-2.0-or-later
/* Past its burst, a bug's faults are gathered into one entry, which still names each of them. */
#include <string.h>
#include <syslog.h>
#include <systemd/sd-journal.h>

#include "api/fault_text.h"
#include "base/cleanup.h"
#include "base/text.h"
#include "base/timestamp.h"
#include "export/journal.h"

#define INTERVAL (30 * USEC_PER_SEC)
#define BURST 5
#define MAX_GATHERED 256

static void send_fault(sd_json_variant *fault, int64_t id, sd_json_variant *earlier)
{
	__autofree char *exe = text_for_terminal(json_string(fault, "exe") ?: "?");
	__autofree char *unit = text_for_terminal(json_string(fault, "unit") ?: "");
	__autofree char *line = NULL, *others = NULL;
	int64_t count = json_integer(fault, "count");
	char times[48] = "", where[64] = "it could not be stored yet";

	if (!exe || !unit || fault_text_format(fault, &line) ||
	    (earlier && sd_json_variant_format(earlier, 0, &others) < 0))
		return;
	for (size_t i = 0; i < sd_json_variant_elements(earlier); i++)
		count += json_integer(sd_json_variant_by_index(earlier, i), "count");
	if (count > 1)
		snprintf(times, sizeof(times), ", %" PRIi64 " times", count);
	if (id > 0)
		snprintf(where, sizeof(where), "see 'mtectl show %" PRIi64 "'", id);

	sd_journal_send("MESSAGE=%s in %s (pid %" PRIi64 ")%s%s; %s", json_string(fault, "cause"),
			exe, json_integer(fault, "pid"),
			json_boolean(fault, "follow_up") ? ", in its crash handler" : "", times,
			where, "MESSAGE_ID=" MESSAGE_FAULT, "PRIORITY=%d",
			json_boolean(fault, "audit") ? LOG_WARNING : LOG_ERR, "MTECTL_BUG=%s",
			json_string(fault, "bug"), "MTECTL_CAUSE=%s", json_string(fault, "cause"),
			"MTECTL_COUNT=%" PRIi64, count, "MTECTL_EXE=%s", exe, "MTECTL_PID=%" PRIi64,
			json_integer(fault, "pid"), "MTECTL_UNIT=%s", unit, "MTECTL_REPORT=%s",
			line, "MTECTL_EARLIER=%s", others ?: "[]", NULL);
}

static void send_gathered(struct journal_bug *bug)
{
	if (bug->latest)
		send_fault(bug->latest, bug->latest_id, bug->earlier);
	bug->latest = sd_json_variant_unref(bug->latest);
	bug->earlier = sd_json_variant_unref(bug->earlier);
}

void journal_close(struct journal *journal)
{
	for (size_t i = 0; i < JOURNAL_BUGS; i++)
		send_gathered(&journal->bugs[i]);
	memset(journal->bugs, 0, sizeof(journal->bugs));
	journal->timer = sd_event_source_disable_unref(journal->timer);
}

static int on_interval_end(sd_event_source *source, uint64_t now, void *journal)
{
	journal_close(journal);
	return 0;
}

/* NULL if too many bugs are active; journald's own limit then applies. */
static struct journal_bug *find_bug(struct journal *journal, const char *name)
{
	if (!journal->timer &&
	    sd_event_add_time_relative(journal->event, &journal->timer, CLOCK_MONOTONIC, INTERVAL,
				       0, on_interval_end, journal) < 0)
		return NULL;
	for (struct journal_bug *bug = journal->bugs; bug < journal->bugs + JOURNAL_BUGS; bug++) {
		if (!*bug->bug)
			strlcpy(bug->bug, name, sizeof(bug->bug));
		if (!strcmp(bug->bug, name))
			return bug;
	}
	return NULL;
}

#define COPY(fault, name) SD_JSON_BUILD_PAIR_VARIANT(name, sd_json_variant_by_key(fault, name))

void journal_add(struct journal *journal, sd_json_variant *fault, int64_t id)
{
	struct journal_bug *bug = find_bug(journal, json_string(fault, "bug"));

	if (!bug || bug->entries++ < BURST) {
		send_fault(fault, id, NULL);
		return;
	}
	if (bug->latest &&
	    (sd_json_variant_elements(bug->earlier) == MAX_GATHERED ||
	     sd_json_variant_append_arraybo(
		     &bug->earlier, COPY(bug->latest, "uid"), COPY(bug->latest, "time"),
		     COPY(bug->latest, "count"), COPY(bug->latest, "pid"), COPY(bug->latest, "tid"),
		     COPY(bug->latest, "unit"), COPY(bug->latest, "follow_up")) < 0))
		send_gathered(bug);
	sd_json_variant_unref(bug->latest);
	bug->latest = sd_json_variant_ref(fault);
	bug->latest_id = id;
}
