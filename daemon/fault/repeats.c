// SPDX-License-Identifier: GPL-2.0-or-later
/* The kernel's counts only grow and the store knows how far it has got, so none counts twice. */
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

/* -ENOENT if the store has no report for them to repeat. */
static int store_repeats(struct capture *capture, struct recorder *recorder, uint64_t key,
			 const struct site *site)
{
	__autojson sd_json_variant *report = NULL;
	struct provenance from = { capture->state->epoch, key, 0, 0 };
	struct stored_site stored = {};
	struct failure failure;
	struct store *store;
	char uid[64];
	int err = recorder_store(recorder, &store, &failure);

	if (!err)
		err = recorder_check(recorder, store_site_get(store, key, &stored, &failure),
				     &failure);
	report = stored.report;
	from.owner = stored.owner;
	from.repeats = (int64_t)site->repeats - stored.counted;
	if (err || from.repeats <= 0)
		return err;

	snprintf(uid, sizeof(uid), "%016" PRIx64 "-%" PRIx64 "-%" PRIx64, from.epoch, key,
		 (uint64_t)site->repeats);
	return fault_make_repeat(&report, uid, timestamp_from_boot(site->last_boot_ns), from.repeats) ?:
		       recorder_add(recorder, report, from);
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
	/* Page faults without a report are the program's own. Others have lost theirs. */
	if (err == -ENOENT && site.kind != MTECTL_FAULT_PAGE) {
		if (gone)
			__atomic_fetch_add(&capture->state->dropped, site.repeats,
					   __ATOMIC_RELAXED);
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
