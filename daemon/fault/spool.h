/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Takes reports to the store in order, and keeps those that it cannot take yet. */
#ifndef FAULT_SPOOL_H
#define FAULT_SPOOL_H

#include <sys/queue.h>

#include "fault/recorder.h"
#include "fault/report.h"
#include "kernel/capture.h"

struct spooled_report {
	STAILQ_ENTRY(spooled_report) link;
	struct provenance from;
	uint64_t record_id;
	uint32_t pid, user;
	bool has_record; /* in the kernel, from which a later daemon would make the report again */
	char uid[48];
	char line[];
};

struct spool {
	struct capture *capture;
	struct recorder *recorder;
	STAILQ_HEAD(, spooled_report) reports;
	size_t with_record, without_record, bytes;
};

void spool_init(struct spool *spool, struct capture *capture, struct recorder *recorder);
/*
 * Announces @report, unless its notes say it has been, and takes charge of the record.
 * A @report of NULL, for one that could not be made, counts as a drop.
 */
void spool_add(struct spool *spool, struct evidence *evidence, sd_json_variant *report);
/* Stores what waits. Gives -EAGAIN if it stopped to let the loop run, or the store's error. */
int spool_flush(struct spool *spool);
/* All faults since boot that will never be stored, apart from those that the module lost. */
uint64_t spool_count_dropped(const struct spool *spool);
/* What still waits is left to the next daemon if it has a record, and is otherwise dropped. */
void spool_close(struct spool *spool);

#endif
