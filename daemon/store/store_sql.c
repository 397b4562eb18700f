// SPDX-License-Identifier: GPL-2.0-or-later
#include "store/store_sql.h"

static sqlite3_stmt *prepare(struct store *store, const char *sql)
{
	for (size_t i = 0; i < MAX_STATEMENTS; i++) {
		if (!store->prepared[i].sql &&
		    !sqlite3_prepare_v2(store->db, sql, -1, &store->prepared[i].statement, NULL))
			store->prepared[i].sql = sql;
		if (!store->prepared[i].sql || store->prepared[i].sql == sql)
			return store->prepared[i].statement;
	}
	return NULL;
}

sqlite3_stmt *sql_bind(struct store *store, const char *sql, const struct sql_value *values,
		       size_t count)
{
	sqlite3_stmt *statement = prepare(store, sql);

	for (int i = 0; i < (int)count && i < sqlite3_bind_parameter_count(statement); i++)
		if (values[i].is_number ?
			    sqlite3_bind_int64(statement, i + 1, values[i].number) :
			    sqlite3_bind_text(statement, i + 1, values[i].text, -1, SQLITE_STATIC))
			return NULL;
	return statement;
}

int64_t sql_run(struct store *store, const char *sql, const struct sql_value *values, size_t count)
{
	__autoreset sqlite3_stmt *statement = sql_bind(store, sql, values, count);
	int step = statement ? sqlite3_step(statement) : SQLITE_ERROR;

	if (step == SQLITE_ROW)
		return sqlite3_column_int64(statement, 0);
	return step == SQLITE_DONE ? 0 : -1;
}

int sql_failed(struct store *store, struct failure *failure)
{
	const char *reason = sqlite3_errmsg(store->db);

	switch (sqlite3_errcode(store->db)) {
	case SQLITE_CORRUPT:
	case SQLITE_NOTADB:
		return fail(failure, -EUCLEAN,
			    "%s is damaged or is no fault store (%s); move it away", store->path,
			    reason);
	case SQLITE_BUSY:
		return fail(failure, -EBUSY, "%s is being written by another program; try again",
			    store->path);
	default:
		return fail(failure, -EIO,
			    "cannot use the store %s: %s; check its path, rights and free space",
			    store->path, reason);
	}
}
