// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Deletes faults that are too old, or that take too much room.
 *
 * The wall clock can be set, so it does not tell a fault's age. The "clocks" table has a row for
 * each period in which it ran steadily, with the first fault id of that period and how far the
 * clock was then ahead of the store's own, steady time. Ages are differences of steady time.
 */
#include <sys/param.h>

#include "base/timestamp.h"
#include "store/retention.h"
#include "store/store_sql.h"

/* A smaller difference between two clocks may come from not reading them at the same moment. */
#define LEAST_JUMP USEC_PER_SEC
#define READING_INTERVAL (60 * USEC_PER_SEC)

#define NOT_FIRST "id NOT IN (SELECT first_fault FROM bugs)"

/* Room is made at the cost of the user who takes the most, so that none can push out another. */
static const char find_heaviest_user[] =
	"SELECT user & 0xffffffff FROM (SELECT user, sum(octet_length(head)) +"
	" (SELECT octet_length(text) FROM stacks WHERE stacks.id = faults.stacks) AS bytes"
	" FROM faults GROUP BY stacks, user) GROUP BY user ORDER BY sum(bytes) DESC LIMIT 1";

/* These take a user, or ANY_USER. */
#define ANY_USER (-1)
#define OF_USER "?1 IN (user, " STRINGIFY(ANY_USER) ")"
#define A_TENTH " LIMIT (SELECT count(*) / 10 + 1 FROM faults WHERE " OF_USER ")"

static const char drop_oldest_faults[] =
	"DELETE FROM faults WHERE id IN (SELECT id FROM faults WHERE " OF_USER " AND " NOT_FIRST
	" ORDER BY id" A_TENTH ")";

static const char drop_quietest_bugs[] =
	"DELETE FROM bugs WHERE bug IN (SELECT bug FROM bugs WHERE bug NOT IN"
	" (SELECT bug FROM faults WHERE NOT " OF_USER ") ORDER BY last_seen" A_TENTH ")";

static const char drop_rest_of_bugs[] =
	"DELETE FROM bug_hosts WHERE bug NOT IN (SELECT bug FROM bugs);"
	"DELETE FROM bug_units WHERE bug NOT IN (SELECT bug FROM bugs);"
	"DELETE FROM faults WHERE bug NOT IN (SELECT bug FROM bugs)";

static const char tidy_up[] = "DELETE FROM stacks WHERE id NOT IN (SELECT stacks FROM faults);"
			      "PRAGMA incremental_vacuum";

/* Stores that the daemon has not used, or only an earlier version, lack the table. */
static const char make_clocks[] =
	"CREATE TABLE IF NOT EXISTS clocks (first_id INTEGER PRIMARY KEY, ahead INTEGER NOT NULL,"
	" wall INTEGER NOT NULL, uptime INTEGER NOT NULL)";

#define PERIOD_OF(id) " FROM clocks WHERE first_id <= " id " ORDER BY first_id DESC LIMIT 1"
#define LATEST_PERIOD " FROM clocks ORDER BY first_id DESC LIMIT 1"

static const char drop_expired_faults[] =
	"DELETE FROM faults WHERE time - coalesce((SELECT ahead" PERIOD_OF(
		"id") "), 0) <"
		      " ?1 - (SELECT ahead" LATEST_PERIOD ") AND " NOT_FIRST;

static const char drop_empty_periods[] =
	"DELETE FROM clocks AS period WHERE first_id < (SELECT first_id" LATEST_PERIOD
	") AND NOT EXISTS"
	" (SELECT 1 FROM faults WHERE id >= period.first_id AND"
	" id < (SELECT min(first_id) FROM clocks WHERE first_id > period.first_id))";

/* A row of "clocks". The last two are the latest readings of the two clocks in that period. */
struct period {
	int64_t first_id, ahead, wall, uptime;
};

/* Leaves @period alone if there is none. */
static int read_latest_period(struct store *store, struct period *period, struct failure *failure)
{
	__autoreset sqlite3_stmt *row = sql_bind(
		store, "SELECT first_id, ahead, wall, uptime" LATEST_PERIOD, SQL_NO_VALUES);
	int step = row ? sqlite3_step(row) : SQLITE_ERROR;

	if (step != SQLITE_ROW)
		return step == SQLITE_DONE ? 0 : sql_failed(store, failure);
	*period = (struct period){ sqlite3_column_int64(row, 0), sqlite3_column_int64(row, 1),
				   sqlite3_column_int64(row, 2), sqlite3_column_int64(row, 3) };
	return 0;
}

int retention_note_clock(struct store *store, int64_t boot_time, struct failure *failure)
{
	int64_t uptime = clock_usec(CLOCK_BOOTTIME), wall = boot_time + uptime, elapsed, jump;
	/* Without a period, the file's time is the last known reading of the wall clock. */
	struct period period = { .wall = store->modified_before ? store->modified_before : wall,
				 .uptime = uptime };
	int err = sql_change(store, make_clocks, SQL_NO_VALUES, failure);

	if (!err)
		err = read_latest_period(store, &period, failure);
	if (err)
		return err;

	/* Time has passed only as far as both clocks agree. So a host's downtime does not count. */
	elapsed = MAX(0, MIN(wall - period.wall, uptime - period.uptime));
	jump = wall - period.wall - elapsed;
	if (!period.first_id || llabs(jump) >= LEAST_JUMP) {
		period.first_id = store_last_id(store) + 1;
		period.ahead += jump;
	} else if (elapsed < READING_INTERVAL) {
		return 0;
	}
	return sql_change(store, "INSERT OR REPLACE INTO clocks VALUES (?, ?, ?, ?)",
			  SQL_VALUES(SQL_INT(period.first_id), SQL_INT(period.ahead), SQL_INT(wall),
				     SQL_INT(uptime)),
			  failure);
}

static int drop_expired(struct store *store, int64_t max_age, struct failure *failure)
{
	/* The clock is read once, since it may be set at any moment. */
	int64_t boot_time = timestamp_from_boot(0);
	int64_t oldest = boot_time + clock_usec(CLOCK_BOOTTIME) - max_age;
	int err = retention_note_clock(store, boot_time, failure);

	if (err)
		return err;
	err = sql_change(store, drop_expired_faults, SQL_VALUES(SQL_INT(oldest)), failure);
	if (err || !sqlite3_changes(store->db))
		return err;
	err = sql_script(store, drop_empty_periods, failure);
	if (err)
		return err;
	return sql_script(store, tidy_up, failure);
}

int retention_expire(struct store *store, int64_t max_age, struct failure *failure)
{
	int err = store_begin(store, failure);

	if (err)
		return err;
	return store_end(store, drop_expired(store, max_age, failure), failure);
}

static int64_t size_of(struct store *store)
{
	return sql_run(store,
		       "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size",
		       SQL_NO_VALUES);
}

/* Returns how many rows have gone, or a negative errno. */
static int drop_some(struct store *store, int64_t user, struct failure *failure)
{
	int bugs, err = sql_change(store, drop_oldest_faults, SQL_VALUES(SQL_INT(user)), failure);

	if (err)
		return err;
	if (sqlite3_changes(store->db))
		return sqlite3_changes(store->db);
	err = sql_change(store, drop_quietest_bugs, SQL_VALUES(SQL_INT(user)), failure);
	if (err)
		return err;
	bugs = sqlite3_changes(store->db);
	err = sql_script(store, drop_rest_of_bugs, failure);
	return err ? err : bugs;
}

/* Returns how many rows have gone, or a negative errno. */
static int make_room(struct store *store, struct failure *failure)
{
	int64_t user = sql_run(store, find_heaviest_user, SQL_NO_VALUES);
	int dropped, err;

	if (user < 0)
		return sql_failed(store, failure);
	dropped = drop_some(store, user, failure);
	/* All that the user has left may be the first faults of bugs that others have too. */
	if (!dropped)
		dropped = drop_some(store, ANY_USER, failure);
	if (dropped < 0)
		return dropped;
	err = sql_script(store, tidy_up, failure);
	return err ? err : dropped;
}

int retention_shrink(struct store *store, int64_t max_size, struct failure *failure)
{
	while (size_of(store) > max_size) {
		int dropped, err = store_begin(store, failure);

		if (err)
			return err;
		dropped = make_room(store, failure);
		err = store_end(store, MIN(dropped, 0), failure);
		if (err || !dropped)
			return err;
	}
	return 0;
}
