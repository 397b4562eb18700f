// SPDX-License-Identifier: GPL-2.0-or-later
#include <sqlite3.h>

#include "cleanup.h"
#include "store.h"
#include "text.h"
#include "timestamp.h"

#define APPLICATION_ID 0x4d544543 /* "MTEC" */
#define KEPT_FAULTS 100000
#define PRUNE_INTERVAL 1000

#define STRING(value) #value
#define NUMBER(value) STRING(value)
/* The parameters are those of bind_query(). */
#define MATCHES                                                                        \
	"id > ?2 AND (?1 = 0 OR id = ?1) AND time >= ?3 AND (?4 = 0 OR time <= ?4) "   \
	"AND (?5 = 0 OR pid = ?5) AND (?6 IS NULL OR unit IN (?6, ?6 || '.service')) " \
	"AND (?7 IS NULL OR bug = ?7) AND (?8 = 0 OR owner = ?8)"

DEFINE_CLEANUP(sqlite3_stmt *, sqlite3_finalize)
DEFINE_CLEANUP(struct store *, store_close)

struct store {
	sqlite3 *db;
};

static const char schema[] =
	"BEGIN;"
	"CREATE TABLE faults (id INTEGER PRIMARY KEY AUTOINCREMENT, time INTEGER NOT NULL,"
	" owner INTEGER NOT NULL, pid INTEGER NOT NULL, host TEXT, unit TEXT, exe TEXT,"
	" bug TEXT NOT NULL, cause TEXT NOT NULL, report TEXT NOT NULL);"
	"CREATE INDEX faults_by_bug ON faults (bug);"
	"PRAGMA application_id = " NUMBER(APPLICATION_ID) ";"
							  "PRAGMA user_version = " NUMBER(
								  STORE_VERSION) ";"
										 "COMMIT";

static const char prune[] = "DELETE FROM faults WHERE id <= last_insert_rowid() - " NUMBER(
	KEPT_FAULTS) " AND id NOT IN (SELECT min(id) FROM faults GROUP BY bug)";

static int failed(struct store *store, struct failure *failure)
{
	return fail(failure, -EIO, "the fault store %s: %s", sqlite3_db_filename(store->db, "main"),
		    sqlite3_errmsg(store->db));
}

static sqlite3_stmt *prepare(struct store *store, const char *sql)
{
	sqlite3_stmt *statement = NULL;

	sqlite3_prepare_v2(store->db, sql, -1, &statement, NULL);
	return statement;
}

static int check_format(struct store *store, const char *path, struct failure *failure)
{
	__cleanup(sqlite3_finalizep) sqlite3_stmt *format = prepare(
		store, "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema) "
		       "FROM pragma_application_id, pragma_user_version");
	int id, version, tables;

	if (sqlite3_step(format) != SQLITE_ROW)
		return failed(store, failure);
	id = sqlite3_column_int(format, 0);
	version = sqlite3_column_int(format, 1);
	tables = sqlite3_column_int(format, 2);
	sqlite3_reset(format);

	if (!id && !tables)
		return sqlite3_exec(store->db, schema, NULL, NULL, NULL) ? failed(store, failure) :
									   0;
	if (id != APPLICATION_ID)
		return fail(failure, -EBADMSG, "%s is not a fault store; move it away", path);
	if (version != STORE_VERSION)
		return fail(failure, -EPROTO,
			    "%s has format %d, and this mtectl reads %d; upgrade mtectl", path,
			    version, STORE_VERSION);
	return 0;
}

int store_open(const char *path, struct store **store, struct failure *failure)
{
	__cleanup(store_closep) struct store *opened = calloc(1, sizeof(*opened));
	int err;

	if (!opened)
		return fail(failure, -ENOMEM, "cannot open %s: %m", path);
	if (sqlite3_open(path, &opened->db))
		return fail(failure, -EIO, "cannot open %s: %s", path, sqlite3_errmsg(opened->db));
	sqlite3_busy_timeout(opened->db, 1000);
	err = check_format(opened, path, failure);
	if (err)
		return err;
	if (sqlite3_exec(opened->db, "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL", NULL,
			 NULL, NULL))
		return failed(opened, failure);
	*store = TAKE(opened);
	return 0;
}

void store_close(struct store *store)
{
	if (store)
		sqlite3_close(store->db);
	free(store);
}

int64_t store_add(struct store *store, sd_json_variant *report, int64_t time, uid_t owner,
		  struct failure *failure)
{
	__cleanup(sqlite3_finalizep) sqlite3_stmt *insert = prepare(
		store,
		"INSERT INTO faults (time, owner, report, pid, host, unit, exe, bug, cause) VALUES (?1, ?2, ?3, "
		"?3 ->> 'pid', ?3 ->> 'host', ?3 ->> 'unit', ?3 ->> 'exe', ?3 ->> 'bug', ?3 ->> 'cause')");
	__autofree char *text = NULL;
	int64_t id;

	if (sd_json_variant_format(report, 0, &text) < 0)
		return fail(failure, -ENOMEM, "cannot store a fault: %m");
	if (!insert || sqlite3_bind_int64(insert, 1, time) ||
	    sqlite3_bind_int64(insert, 2, owner) ||
	    sqlite3_bind_text(insert, 3, text, -1, SQLITE_STATIC) ||
	    sqlite3_step(insert) != SQLITE_DONE)
		return failed(store, failure);

	id = sqlite3_last_insert_rowid(store->db);
	/* If this fails, the next round deletes more. */
	if (id % PRUNE_INTERVAL == 0)
		sqlite3_exec(store->db, prune, NULL, NULL, NULL);
	return id;
}

static int bind_query(sqlite3_stmt *select, const struct query *query)
{
	return sqlite3_bind_int64(select, 1, query->id) ||
	       sqlite3_bind_int64(select, 2, query->id ? query->id - 1 : query->after) ||
	       sqlite3_bind_int64(select, 3, query->since) ||
	       sqlite3_bind_int64(select, 4, query->until) ||
	       sqlite3_bind_int64(select, 5, query->pid) ||
	       sqlite3_bind_text(select, 6, query->unit, -1, SQLITE_STATIC) ||
	       sqlite3_bind_text(select, 7, query->bug, -1, SQLITE_STATIC) ||
	       sqlite3_bind_int64(select, 8, query->viewer);
}

static const char *column_text(sqlite3_stmt *row, int column)
{
	return (const char *)sqlite3_column_text(row, column);
}

static int collect(struct store *store, const char *sql, const struct query *query,
		   int (*convert)(sqlite3_stmt *row, sd_json_variant **item),
		   sd_json_variant **array, struct failure *failure)
{
	__cleanup(sqlite3_finalizep) sqlite3_stmt *select = prepare(store, sql);
	__autojson sd_json_variant *items = NULL;
	int err = sd_json_variant_new_array(&items, NULL, 0), step = SQLITE_DONE;

	if (!select || bind_query(select, query))
		return failed(store, failure);
	while (err >= 0 && (step = sqlite3_step(select)) == SQLITE_ROW) {
		__autojson sd_json_variant *item = NULL;

		err = convert(select, &item);
		if (err >= 0)
			err = sd_json_variant_append_array(&items, item);
	}
	if (err < 0)
		return fail(failure, err, "cannot read the fault store: %m");
	if (step != SQLITE_DONE)
		return failed(store, failure);
	*array = TAKE(items);
	return 0;
}

static int convert_fault(sqlite3_stmt *row, sd_json_variant **fault)
{
	int err = sd_json_parse(column_text(row, 1), 0, fault, NULL, NULL);

	return err < 0 ?
		       err :
		       sd_json_variant_set_field_integer(fault, "id", sqlite3_column_int64(row, 0));
}

int store_faults(struct store *store, const struct query *query, sd_json_variant **faults,
		 struct failure *failure)
{
	return collect(store,
		       "SELECT id, report FROM faults WHERE " MATCHES
		       " ORDER BY id LIMIT " NUMBER(STORE_PAGE),
		       query, convert_fault, faults, failure);
}

static int convert_bug(sqlite3_stmt *row, sd_json_variant **bug)
{
	return sd_json_buildo(
		bug, JSON_PAIR_TEXT("bug", column_text(row, 0)),
		JSON_PAIR_TEXT("exe", column_text(row, 1)),
		JSON_PAIR_TEXT("cause", column_text(row, 2)),
		SD_JSON_BUILD_PAIR_INTEGER("count", sqlite3_column_int64(row, 3)),
		SD_JSON_BUILD_PAIR_INTEGER("hosts", sqlite3_column_int64(row, 4)),
		SD_JSON_BUILD_PAIR_STRING("first_seen",
					  timestamp_format(sqlite3_column_int64(row, 5)).text),
		SD_JSON_BUILD_PAIR_STRING("last_seen",
					  timestamp_format(sqlite3_column_int64(row, 6)).text));
}

int store_bugs(struct store *store, const struct query *query, sd_json_variant **bugs,
	       struct failure *failure)
{
	return collect(
		store,
		"SELECT bug, exe, cause, count(*), count(DISTINCT host), min(time), max(time) "
		"FROM faults WHERE " MATCHES " GROUP BY bug ORDER BY 4 DESC, 7 DESC",
		query, convert_bug, bugs, failure);
}
