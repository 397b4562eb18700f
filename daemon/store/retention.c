// SPDX-License-Identifier: GPL-2.0-or-later
#include "store/retention.h"
#include "store/store_sql.h"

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

static int execute(struct store *store, const char *sql, struct failure *failure)
{
	return sqlite3_exec(store->db, sql, NULL, NULL, NULL) ? sql_failed(store, failure) : 0;
}

int retention_expire(struct store *store, int64_t before, struct failure *failure)
{
	if (sql_run(store, "DELETE FROM faults WHERE time < ?1 AND " NOT_FIRST,
		    SQL_VALUES(SQL_INT(before))))
		return sql_failed(store, failure);
	return sqlite3_changes(store->db) ? execute(store, tidy_up, failure) : 0;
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
	int bugs;

	if (sql_run(store, drop_oldest_faults, SQL_VALUES(SQL_INT(user))))
		return sql_failed(store, failure);
	if (sqlite3_changes(store->db))
		return sqlite3_changes(store->db);
	if (sql_run(store, drop_quietest_bugs, SQL_VALUES(SQL_INT(user))))
		return sql_failed(store, failure);
	bugs = sqlite3_changes(store->db);
	return execute(store, drop_rest_of_bugs, failure) ?: bugs;
}

static int make_room(struct store *store, struct failure *failure)
{
	int64_t user = sql_run(store, find_heaviest_user, SQL_NO_VALUES);

	if (user < 0)
		return sql_failed(store, failure);
	/* All that the user has left may be the first faults of bugs that others have too. */
	return drop_some(store, user, failure) ?: drop_some(store, ANY_USER, failure);
}

int retention_shrink(struct store *store, int64_t max_size, struct failure *failure)
{
	int err = 0, dropped = 1;

	while (!err && dropped && size_of(store) > max_size) {
		dropped = store_begin(store, failure) ?: make_room(store, failure);
		err = store_end(store, dropped < 0 ? dropped : execute(store, tidy_up, failure),
				failure);
	}
	return err;
}
