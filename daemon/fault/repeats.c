// SPDX-License-Identifier: GPL-2.0-or-later
/* The kernel's counts only grow, and the store notes how much of each it has. So none counts twice. */
#include <bpf/bpf.h>

#include "api/fault_text.h"
#include "base/timestamp.h"
#include "fault/repeats.h"
#include "process/process.h"
#include "store/store_sites.h"

static bool has_gone(const struct site *site)
{
	__cleanup(process_close) struct process process = PROCESS_NONE;

	return process_reopen((pid_t)site->pid, site->pid_inode, &process) == -ESRCH;
}

static bool is_waiting(struct capture *capture, uint64_t id)
{
	struct fault_record record;

	return !bpf_map_lookup_elem(capture->records, &id, &record);
}

static int store_as_one(struct recorder *recorder, sd_json_variant **report,
			const struct site *site, struct provenance from)
{
	int64_t id, time = from.boot_time + (int64_t)(site->last_boot_ns / 1000);
	__autofree char *line = NULL;
	char uid[64];

	snprintf(uid, sizeof(uid), "%016" PRIx64 "-%" PRIx64 "-%" PRIx64, from.epoch, from.site,
		 (uint64_t)site->repeats);
	if (fault_make_repeat(report, uid, time, from.repeats) || fault_text_format(*report, &line))
		return -ENOMEM;
	id = recorder_save(recorder, uid, line, from);
	if (id < 0)
		return (int)id;
	recorder_announce(recorder, *report, id);
	return 0;
}

/* -ENOENT if the store has no report for them to repeat. After an error they stay in the kernel. */
static int store_repeats(struct capture *capture, struct recorder *recorder, uint64_t key,
			 const struct site *site)
{
	struct provenance from = { .epoch = capture->state->epoch,
				   .site = key,
				   .boot_time = timestamp_from_boot(0) };
	__autojson sd_json_variant *report = NULL;
	struct stored_site stored = {};
	struct failure failure;
	struct store *store;
	int err = recorder_store(recorder, &store, &failure);

	if (err)
		return err;
	err = store_site_get(store, key, &stored, &failure);
	if (err)
		return recorder_check(recorder, err, &failure);
	report = stored.report;
	from.owner = stored.owner;
	from.repeats = (int64_t)site->repeats - stored.counted;
	return from.repeats > 0 ? store_as_one(recorder, &report, site, from) : 0;
}

static int collect_site(struct capture *capture, struct recorder *recorder, uint64_t key, bool tidy)
{
	struct site site;
	bool gone;
	int err;

	if (bpf_map_lookup_elem(capture->sites, &key, &site))
		return 0;
	/* A count is final only if it is read after the process has gone. */
	gone = tidy && has_gone(&site);
	if (gone && bpf_map_lookup_elem(capture->sites, &key, &site))
		return 0;
	if ((!gone && !site.repeats) || is_waiting(capture, site.last_record))
		return 0;

	err = site.repeats ? store_repeats(capture, recorder, key, &site) : 0;
	/*
	 * Page faults without a report were deliberate. Other faults have lost theirs, and a new
	 * generation makes the site give another record.
	 */
	if (err == -ENOENT && site.kind != MTECTL_FAULT_PAGE) {
		if (gone)
			capture_count_dropped(capture, (int64_t)site.repeats);
		else if (site.generation == capture->state->generation)
			capture->state->generation++;
	}
	if (err && err != -ENOENT)
		return err;
	if (gone && capture_delete_site(capture, key, &site) && recorder->store)
		store_site_forget(recorder->store, key);
	return 0;
}

int repeats_collect(struct capture *capture, struct recorder *recorder, bool tidy)
{
	__autofree uint64_t *keys = malloc(MAX_SITES * sizeof(*keys));
	size_t count;
	int err = 0;

	if (!keys)
		return -ENOMEM;
	__atomic_exchange_n(&capture->state->has_repeats, 0, __ATOMIC_SEQ_CST);
	count = capture_list(capture->sites, keys, MAX_SITES);
	for (size_t i = 0; i < count && !err; i++)
		err = collect_site(capture, recorder, keys[i], tidy);
	return err;
}
