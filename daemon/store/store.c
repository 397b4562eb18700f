// SPDX-License-Identifier: GPL-2.0-or-later
#include <string.h>

#include "store/store_sql.h"

#define APPLICATION_ID 0x4d544543 /* "MTEC" */

/* clang-format off */
static const char schema[] =
	"PRAGMA auto_vacuum = INCREMENTAL;"
	"BEGIN;"
	"CREATE TABLE faults (id INTEGER PRIMARY KEY AUTOINCREMENT, uid TEXT NOT NULL,"
	" source INTEGER NOT NULL, time INTEGER NOT NULL, count INTEGER NOT NULL,"
	" owner INTEGER NOT NULL, user INTEGER NOT NULL, pid INTEGER NOT NULL, host TEXT NOT NULL,"
	" unit TEXT, build_id TEXT, bug TEXT NOT NULL, stacks INTEGER NOT NULL, head TEXT NOT NULL,"
	" UNIQUE (uid, source, time));"
	"CREATE INDEX faults_by_bug ON faults (bug);"
	"CREATE TABLE stacks (id INTEGER PRIMARY KEY, hash INTEGER NOT NULL, text TEXT NOT NULL);"
	"CREATE INDEX stacks_by_hash ON stacks (hash);"
	"CREATE TABLE bugs (bug TEXT PRIMARY KEY, exe TEXT, cause TEXT NOT NULL,"
	" count INTEGER NOT NULL, hosts INTEGER NOT NULL, first_seen INTEGER NOT NULL,"
	" last_seen INTEGER NOT NULL, first_fault INTEGER NOT NULL) WITHOUT ROWID;"
	"CREATE TABLE bug_hosts (bug TEXT, source INTEGER, PRIMARY KEY (bug, source)) WITHOUT ROWID;"
	"CREATE TABLE bug_units (bug TEXT, unit TEXT, count INTEGER NOT NULL, UNIQUE (bug, unit));"
	"CREATE TABLE sites (site INTEGER PRIMARY KEY, epoch INTEGER NOT NULL,"
	" counted INTEGER NOT NULL, owner INTEGER NOT NULL, report TEXT NOT NULL);"
	"PRAGMA application_id = " STRINGIFY(APPLICATION_ID) ";"
	"PRAGMA user_version = " STRINGIFY(STORE_VERSION) ";"
	"COMMIT";
/* clang-format on */

static const char *const settings[] = {
	[STORE_READ] = "PRAGMA cache_size = -65536",
	[STORE_IMPORT] = "PRAGMA cache_size = -262144",
	/* The daemon has no directory for temporary files. */
	[STORE_DAEMON] =
		("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA temp_store = MEMORY;"
		 "PRAGMA journal_size_limit = 1048576; PRAGMA wal_autocheckpoint = 256"),
};

static int check_format(struct store *store, enum store_use use, struct failure *failure)
{
	int64_t tables = sql_run(store, "SELECT count(*) FROM sqlite_schema", SQL_NO_VALUES);
	int64_t id, version;

	if (tables < 0)
		return sql_failed(store, failure);
	id = sql_run(store, "PRAGMA application_id", SQL_NO_VALUES);
	version = sql_run(store, "PRAGMA user_version", SQL_NO_VALUES);
	if (!id && !tables && use != STORE_READ)
		return sqlite3_exec(store->db, schema, NULL, NULL, NULL) ?
			       sql_failed(store, failure) :
			       0;
	if (id != APPLICATION_ID)
		return fail(failure, -EUCLEAN,
			    "%s is not a fault store; make one with 'mtectl import'", store->path);
	if (version != STORE_VERSION)
		return fail(failure, -EPROTO,
			    "%s has format %" PRIi64 ", and this mtectl reads %d; upgrade mtectl",
			    store->path, version, STORE_VERSION);
	return 0;
}

int store_open(const char *path, enum store_use use, struct store **store, struct failure *failure)
{
	__cleanup(store_closep) struct store *opened = calloc(1, sizeof(*opened));
	/* Even a reader may have to undo an import that was cut short. */
	int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX |
		    (use == STORE_READ ? 0 : SQLITE_OPEN_CREATE);
	int err;

	/* SQLite gives meanings to some relative names, such as ":memory:". */
	if (!opened || asprintf(&opened->path, "%s%s", *path == '/' ? "" : "./", path) < 0)
		return fail(failure, -ENOMEM, "cannot open %s: %m", path);
	if (sqlite3_open_v2(opened->path, &opened->db, flags, NULL))
		return sql_failed(opened, failure);
	sqlite3_busy_timeout(opened->db, use == STORE_DAEMON ? 200 : 5000);
	/* The file may come from anyone. */
	sqlite3_db_config(opened->db, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, NULL);
	sqlite3_db_config(opened->db, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL);
	err = check_format(opened, use, failure);
	if (err)
		return err;
	if (sqlite3_exec(opened->db, settings[use], NULL, NULL, NULL))
		return sql_failed(opened, failure);
	*store = TAKE(opened);
	return 0;
}

void store_close(struct store *store)
{
	if (!store)
		return;
	for (size_t i = 0; i < MAX_STATEMENTS; i++)
		sqlite3_finalize(store->prepared[i].statement);
	sqlite3_close(store->db);
	free(store->path);
	free(store);
}

int store_begin(struct store *store, struct failure *failure)
{
	return sql_run(store, "BEGIN IMMEDIATE", SQL_NO_VALUES) ? sql_failed(store, failure) : 0;
}

int store_end(struct store *store, int err, struct failure *failure)
{
	if (!err && sql_run(store, "COMMIT", SQL_NO_VALUES))
		err = sql_failed(store, failure);
	if (err)
		sql_run(store, "ROLLBACK", SQL_NO_VALUES);
	return err;
}

int64_t store_find(struct store *store, const char *uid)
{
	int64_t id =
		sql_run(store, "SELECT id FROM faults WHERE uid = ?1", SQL_VALUES(SQL_TEXT(uid)));

	return id < 0 ? 0 : id;
}

int64_t store_last_id(struct store *store)
{
	return sql_run(store, "SELECT seq FROM sqlite_sequence WHERE name = 'faults'",
		       SQL_NO_VALUES);
}
