// SPDX-License-Identifier: GPL-2.0-or-later
#include "retention.h"
#include "store_sql.h"

#define NOT_FIRST "id NOT IN (SELECT first_fault FROM bugs)"

static const char drop_oldest_faults[] =
	"DELETE FROM faults WHERE id IN (SELECT id FROM faults WHERE " NOT_FIRST
	" ORDER BY id LIMIT (SELECT count(*) / 10 + 1 FROM faults))";

static const char drop_quietest_bugs[] =
	"DELETE FROM bugs WHERE bug IN (SELECT bug FROM bugs"
	" ORDER BY last_seen LIMIT (SELECT count(*) / 10 + 1 FROM bugs));"
	"DELETE FROM bug_hosts WHERE bug NOT IN (SELECT bug FROM bugs);"
	"DELETE FROM bug_units WHERE bug NOT IN (SELECT bug FROM bugs);"
	"DELETE FROM faults WHERE " NOT_FIRST;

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

int retention_shrink(struct store *store, int64_t max_size, struct failure *failure)
{
	bool progress = true;
	int err = 0;

	while (!err && progress && size_of(store) > max_size) {
		err = store_begin(store, failure) ?: execute(store, drop_oldest_faults, failure);
		if (!err && !sqlite3_changes(store->db))
			err = execute(store, drop_quietest_bugs, failure);
		progress = sqlite3_changes(store->db);
		err = store_end(store, err ?: execute(store, tidy_up, failure), failure);
	}
	return err;
}
