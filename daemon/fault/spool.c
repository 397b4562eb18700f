// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Reports wait here while the store is locked, full or missing.
 *
 * The first ones keep their records in the kernel, and so outlive the daemon. Later ones give them
 * up, or new faults would find no room and not even reach the journal. Each of those is counted as
 * dropped in the kernel's state until it is stored, so that the count is right however we end.
 */
#include <string.h>

#include "api/fault_text.h"
#include "base/text.h"
#include "base/timestamp.h"
#include "fault/spool.h"

#define MAX_WITH_RECORD (MAX_RECORDS / 4)
#define MAX_BYTES (32 << 20)
#define FLUSH_USEC (USEC_PER_SEC / 20)

void spool_init(struct spool *spool, struct capture *capture, struct recorder *recorder)
{
	*spool = (struct spool){ .capture = capture, .recorder = recorder };
	STAILQ_INIT(&spool->reports);
}

static bool keep(struct spool *spool, const struct evidence *evidence, const char *uid,
		 const char *line, struct provenance from)
{
	const struct fault_record *record = &evidence->record;
	size_t size = strlen(line) + 1;
	struct spooled_report *kept =
		spool->bytes + size <= MAX_BYTES ? malloc(sizeof(*kept) + size) : NULL;

	if (!kept)
		return false;
	*kept = (struct spooled_report){ .from = from,
					 .record_id = record->id,
					 .pid = record->pid,
					 .user = record->user,
					 .has_record = spool->with_record < MAX_WITH_RECORD };
	strlcpy(kept->uid, uid, sizeof(kept->uid));
	memcpy(kept->line, line, size);
	STAILQ_INSERT_TAIL(&spool->reports, kept, link);
	spool->bytes += size;

	if (kept->has_record) {
		spool->with_record++;
		capture_write_notes(spool->capture, record->id, &evidence->notes,
				    sizeof(evidence->notes));
	} else {
		spool->without_record++;
		capture_count_dropped(spool->capture, 1);
		capture_delete_record(spool->capture, record->id, record->user);
	}
	return true;
}

void spool_add(struct spool *spool, struct evidence *evidence, sd_json_variant *report)
{
	const struct fault_record *record = &evidence->record;
	struct provenance from = { .epoch = evidence->epoch,
				   .site = record->site,
				   .boot_time = evidence->notes.boot_time,
				   .owner = record->fault.owner };
	const char *uid = json_string(report, "uid");
	__autofree char *line = NULL;
	int64_t id = -EBADMSG;

	if (report && !fault_text_format(report, &line)) {
		id = STAILQ_EMPTY(&spool->reports) ?
			     recorder_save(spool->recorder, uid, line, from) :
			     -EBUSY;
		if (!evidence->notes.is_announced)
			recorder_announce(spool->recorder, report, id);
		evidence->notes.is_announced = true;
	}
	if (id < 0 && id != -EBADMSG && keep(spool, evidence, uid, line, from))
		return;
	if (id < 0)
		capture_count_dropped(spool->capture, 1);
	capture_delete_record(spool->capture, record->id, record->user);
}

static void remove_first(struct spool *spool)
{
	struct spooled_report *first = STAILQ_FIRST(&spool->reports);

	STAILQ_REMOVE_HEAD(&spool->reports, link);
	spool->bytes -= strlen(first->line) + 1;
	spool->with_record -= first->has_record;
	spool->without_record -= !first->has_record;
	free(first);
}

int spool_flush(struct spool *spool)
{
	int64_t deadline = clock_usec(CLOCK_MONOTONIC) + FLUSH_USEC;
	struct spooled_report *first;

	while ((first = STAILQ_FIRST(&spool->reports))) {
		int64_t id;

		if (clock_usec(CLOCK_MONOTONIC) > deadline)
			return -EAGAIN;
		id = recorder_save(spool->recorder, first->uid, first->line, first->from);
		if (id < 0 && id != -EBADMSG)
			return (int)id;

		if (first->has_record) {
			capture_count_dropped(spool->capture, id < 0);
			capture_delete_record(spool->capture, first->record_id, first->user);
		} else if (id >= 0) {
			capture_count_dropped(spool->capture, -1);
		}
		remove_first(spool);
	}
	return 0;
}

uint64_t spool_count_dropped(const struct spool *spool)
{
	return spool->capture->state->dropped - spool->without_record;
}

void spool_close(struct spool *spool)
{
	while (!STAILQ_EMPTY(&spool->reports))
		remove_first(spool);
}
