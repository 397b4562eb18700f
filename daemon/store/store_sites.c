// SPDX-License-Identifier: GPL-2.0-or-later
/* The "sites" table. */
#include "store/store_sites.h"
#include "store/store_sql.h"

int store_site_get(struct store *store, uint64_t site, struct stored_site *stored,
		   struct failure *failure)
{
	__autoreset sqlite3_stmt *row =
		sql_bind(store, "SELECT counted, owner, report FROM sites WHERE site = ?1",
			 SQL_VALUES(SQL_INT(site)));
	int step = row ? sqlite3_step(row) : SQLITE_ERROR;

	if (step != SQLITE_ROW)
		return step == SQLITE_DONE ? -ENOENT : sql_failed(store, failure);
	stored->counted = sqlite3_column_int64(row, 0);
	stored->owner = sqlite3_column_int64(row, 1);
	if (!sql_text(row, 2) ||
	    sd_json_parse(sql_text(row, 2), 0, &stored->report, NULL, NULL) < 0)
		return -ENOENT;
	return 0;
}

int store_site_update(struct store *store, uint64_t site, uint64_t epoch, int64_t repeats,
		      uid_t owner, const char *line, struct failure *failure)
{
	return sql_change(
		store,
		"INSERT INTO sites VALUES (?1, ?2, ?3, ?4, ?5) "
		"ON CONFLICT DO UPDATE SET counted = counted + ?3, owner = ?4, report = ?5",
		SQL_VALUES(SQL_INT(site), SQL_INT(epoch), SQL_INT(repeats), SQL_INT(owner),
			   SQL_TEXT(line)),
		failure);
}

int store_sites_copy(struct store *to, struct store *from, struct failure *failure)
{
	__autoreset sqlite3_stmt *row = sql_bind(
		from, "SELECT site, epoch, counted, owner, report FROM sites", SQL_NO_VALUES);

	while (row && sqlite3_step(row) == SQLITE_ROW) {
		int err = sql_change(to, "INSERT OR REPLACE INTO sites VALUES (?, ?, ?, ?, ?)",
				     SQL_VALUES(SQL_INT(sqlite3_column_int64(row, 0)),
						SQL_INT(sqlite3_column_int64(row, 1)),
						SQL_INT(sqlite3_column_int64(row, 2)),
						SQL_INT(sqlite3_column_int64(row, 3)),
						SQL_TEXT(sql_text(row, 4))),
				     failure);

		if (err)
			return err;
	}
	return 0;
}

void store_site_forget(struct store *store, uint64_t site)
{
	sql_run(store, "DELETE FROM sites WHERE site = ?1", SQL_VALUES(SQL_INT(site)));
}

void store_sites_forget_others(struct store *store, uint64_t epoch)
{
	sql_run(store, "DELETE FROM sites WHERE epoch != ?1", SQL_VALUES(SQL_INT(epoch)));
}
