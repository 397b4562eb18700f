// SPDX-License-Identifier: GPL-2.0-or-later
/* Keeps the daemon's store open and trimmed, whatever happens to its files, and writes to it. */
#include <sys/stat.h>
#include <systemd/sd-event.h>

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

/*
 * The unit can write to the directory only through a mount, which goes when the directory is
 * removed. A restart brings both back, and the faults wait in the kernel meanwhile.
 */
static void restore_directory(void)
{
	__cleanup(sd_event_unrefp) sd_event *event = NULL;

	mkdir(STATE_DIRECTORY, 0700);
	if (!access(STATE_DIRECTORY, W_OK))
		return;
	log_error(-errno, "Exiting so as to be restarted, since " STATE_DIRECTORY " has gone: %m");
	if (sd_event_default(&event) >= 0)
		sd_event_exit(event, -ESTALE);
}

static void drop_store_if_stale(struct recorder *recorder)
{
	enum store_state state = recorder->store ? store_state(recorder->store) : STORE_CURRENT;

	if (state == STORE_CHANGED)
		store_close(TAKE(recorder->store));
	if (state != STORE_GONE)
		return;
	log_notice("The fault store was deleted or replaced, and is opened anew");
	store_detach(recorder->store);
	recorder->predecessor = TAKE(recorder->store);
	restore_directory();
}

/* The sites say which repeats are stored already, and clients that watch expect ids to grow. */
static int inherit(struct store *store, struct store *predecessor, struct failure *failure)
{
	int err = store_begin(store, failure);

	if (err)
		return err;
	err = store_sites_copy(store, predecessor, failure);
	if (!err)
		err = store_skip_ids(store, store_last_id(predecessor), failure);
	return store_end(store, err, failure);
}

static int open_store(struct recorder *recorder, struct failure *failure)
{
	__cleanup(store_closep) struct store *store = NULL;
	int err = store_open(STORE_PATH, STORE_DAEMON, &store, failure);

	if (!err && recorder->predecessor)
		err = inherit(store, recorder->predecessor, failure);
	if (err)
		return err;
	store_close(TAKE(recorder->predecessor));
	recorder->store = TAKE(store);
	recorder->next_expiry = 0;
	return 0;
}

/* Ages are checked when the store is used, so that an idle daemon need not wake. */
static int trim(struct recorder *recorder, struct failure *failure)
{
	int64_t now = clock_usec(CLOCK_BOOTTIME);

	if (now >= recorder->next_expiry) {
		int err = retention_expire(recorder->store, recorder->retention.max_age, failure);

		if (err)
			return err;
		recorder->next_expiry = now + EXPIRY_INTERVAL;
	}
	return retention_shrink(recorder->store, recorder->retention.max_size, failure);
}

static int prepare(struct recorder *recorder, struct failure *failure)
{
	int err;

	drop_store_if_stale(recorder);
	err = recorder->store ? 0 : open_store(recorder, failure);
	if (err)
		return recorder_check(recorder, err, failure);
	err = trim(recorder, failure);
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
	recorder->next_expiry = 0;
}

static int64_t add(struct store *store, const char *uid, const char *line, struct provenance from,
		   struct failure *failure)
{
	/* The last daemon may have been killed between storing a record and deleting it. */
	int64_t id = store_find(store, uid);
	int err;

	if (id)
		return id;
	err = retention_note_clock(store, from.boot_time, failure);
	if (err)
		return err;
	id = store_add(store, line, from.owner, failure);
	if (id < 0)
		return id;
	err = store_site_update(store, from.site, from.epoch, from.repeats, from.owner, line,
				failure);
	return err ? err : id;
}

static int64_t try_to_save(struct recorder *recorder, const char *uid, const char *line,
			   struct provenance from, struct failure *failure)
{
	struct store *store;
	int err = recorder_store(recorder, &store, failure);
	int64_t id;

	if (err)
		return err;
	err = store_begin(store, failure);
	if (err)
		return recorder_check(recorder, err, failure);
	id = add(store, uid, line, from, failure);
	err = store_end(store, id < 0 ? (int)id : 0, failure);
	return err ? recorder_check(recorder, err, failure) : id;
}

int64_t recorder_save(struct recorder *recorder, const char *uid, const char *line,
		      struct provenance from)
{
	struct failure failure;
	int64_t id = try_to_save(recorder, uid, line, from, &failure);

	if (id == -EUCLEAN)
		id = try_to_save(recorder, uid, line, from, &failure);
	if (id < 0 && !recorder->is_failing)
		log_error((int)id, "Cannot store faults for now: %s", failure.text);
	if (id >= 0 && recorder->is_failing)
		log_notice("Faults are being stored again");
	recorder->is_failing = id < 0;
	if (id >= 0)
		recorder->on_stored(recorder->listener_data);
	return id;
}

void recorder_announce(struct recorder *recorder, sd_json_variant *report, int64_t id)
{
	recorder->listener(report, id, recorder->listener_data);
}

void recorder_flush(struct recorder *recorder)
{
	drop_store_if_stale(recorder);
	if (recorder->store)
		store_flush(recorder->store);
}

void recorder_close(struct recorder *recorder)
{
	struct failure ignored;

	drop_store_if_stale(recorder);
	/* This also notes the clock, so that the time until a reboot counts towards ages. */
	if (recorder->store)
		retention_expire(recorder->store, recorder->retention.max_age, &ignored);
	store_close(TAKE(recorder->store));
	store_close(TAKE(recorder->predecessor));
}
