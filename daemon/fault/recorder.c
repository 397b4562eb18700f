// SPDX-License-Identifier: GPL-2.0-or-later
#include "api/fault_text.h"
#include "base/text.h"
#include "base/timestamp.h"
#include "fault/recorder.h"
#include "store/store_sites.h"

#define STORE_PATH STATE_DIRECTORY "/faults.db"
#define EXPIRY_INTERVAL (3600 * USEC_PER_SEC)

int recorder_check(struct recorder *recorder, int err, struct failure *failure)
{
	if (err != -EUCLEAN)
		return err;
	store_close(TAKE(recorder->store));
	rename(STORE_PATH, STORE_PATH ".damaged");
	rename(STORE_PATH "-wal", STORE_PATH ".damaged-wal");
	unlink(STORE_PATH "-shm");
	fail(failure, err,
	     "the store was damaged, and is now %s.damaged; a new one takes its place", STORE_PATH);
	log_error(err, "Fault store: %s", failure->text);
	return err;
}

/* Ages are checked when the store is used, so that an idle daemon need not wake. */
static int prepare(struct recorder *recorder, struct failure *failure)
{
	int64_t now = clock_usec(CLOCK_REALTIME);
	int err = recorder->store ? 0 :
				    store_open(STORE_PATH, STORE_DAEMON, &recorder->store, failure);

	if (err)
		return recorder_check(recorder, err, failure);
	if (llabs(now - recorder->last_expiry) > EXPIRY_INTERVAL) {
		recorder->last_expiry = now;
		err = retention_expire(recorder->store, now - recorder->retention.max_age, failure);
	}
	err = err ?: retention_shrink(recorder->store, recorder->retention.max_size, failure);
	/* A store that cannot be trimmed can still be read. */
	return err == -EUCLEAN ? recorder_check(recorder, err, failure) : 0;
}

int recorder_store(struct recorder *recorder, struct store **store, struct failure *failure)
{
	int err = prepare(recorder, failure);

	if (err == -EUCLEAN)
		err = prepare(recorder, failure);
	if (!err)
		*store = recorder->store;
	return err;
}

void recorder_set_retention(struct recorder *recorder, struct retention retention)
{
	recorder->retention = retention;
	recorder->last_expiry = 0;
}

static int64_t save(struct recorder *recorder, const char *uid, const char *line,
		    struct provenance from, struct failure *failure)
{
	struct store *store;
	int err = recorder_store(recorder, &store, failure);
	int64_t id;

	if (err)
		return err;
	/* The last daemon may have been killed between storing a record and deleting it. */
	id = store_find(store, uid);
	if (id)
		return id;

	id = store_begin(store, failure) ?: store_add(store, line, from.owner, failure);
	err = id < 0 ? (int)id :
		       store_site_update(store, from.site, from.epoch, from.repeats, from.owner,
					 line, failure);
	return recorder_check(recorder, store_end(store, err, failure), failure) ?: id;
}

int recorder_add(struct recorder *recorder, sd_json_variant *report, struct provenance from)
{
	const char *uid = json_string(report, "uid");
	__autofree char *line = NULL;
	struct failure failure;
	int64_t id;

	if (fault_text_format(report, &line))
		return -ENOMEM;
	id = save(recorder, uid, line, from, &failure);
	if (id == -EUCLEAN)
		id = save(recorder, uid, line, from, &failure);
	if (id < 0 && !recorder->failing)
		log_error((int)id, "Faults go to the journal only: %s", failure.text);
	recorder->failing = id < 0;

	/* Repeats that could not be stored stay in the kernel, and come again. */
	if (id < 0 && from.repeats)
		return (int)id;
	recorder->listener(report, id, recorder->listener_data);
	return id < 0 ? (int)id : 0;
}

void recorder_close(struct recorder *recorder)
{
	store_close(TAKE(recorder->store));
}
