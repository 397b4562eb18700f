// SPDX-License-Identifier: GPL-2.0-or-later
/* Opening and closing a store, watching its files, and running SQL on it. */
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "base/timestamp.h"
#include "store/store_sql.h"

#define APPLICATION_ID 0x4d544543 /* "MTEC" */
/* The daemon waits for a lock in its loop, so it had better try again later. */
#define DAEMON_BUSY_MS 20
#define COMMAND_BUSY_MS 5000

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
	/* The daemon has no directory for temporary files. The last statement opens the log. */
	[STORE_DAEMON] =
		("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA temp_store = MEMORY;"
		 "PRAGMA journal_size_limit = 1048576; PRAGMA wal_autocheckpoint = 256;"
		 "PRAGMA schema_version"),
};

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

	for (int i = 0; i < (int)count && i < sqlite3_bind_parameter_count(statement); i++) {
		int err = values[i].is_number ?
				  sqlite3_bind_int64(statement, i + 1, values[i].number) :
				  sqlite3_bind_text(statement, i + 1, values[i].text, -1,
						    SQLITE_STATIC);

		if (err)
			return NULL;
	}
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

int sql_change(struct store *store, const char *sql, const struct sql_value *values, size_t count,
	       struct failure *failure)
{
	return sql_run(store, sql, values, count) < 0 ? sql_failed(store, failure) : 0;
}

int sql_script(struct store *store, const char *sql, struct failure *failure)
{
	return sqlite3_exec(store->db, sql, NULL, NULL, NULL) ? sql_failed(store, failure) : 0;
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

/* SQLite finds these two by the store's name, and not by its inode. */
static const char *const log_suffixes[LOG_FILES] = { "-wal", "-shm" };

static void log_path(const struct store *store, size_t index, char path[PATH_MAX])
{
	snprintf(path, PATH_MAX, "%s%s", store->path, log_suffixes[index]);
}

/* 0 if there is no such file. */
static ino_t log_inode(const struct store *store, size_t index)
{
	char path[PATH_MAX];
	struct stat status;

	log_path(store, index, path);
	return stat(path, &status) ? 0 : status.st_ino;
}

/* In microseconds, or 0 if there is no such file. */
static int64_t modification_time(const struct store *store)
{
	struct stat status;

	if (stat(store->path, &status))
		return 0;
	return status.st_mtim.tv_sec * USEC_PER_SEC + status.st_mtim.tv_nsec / 1000;
}

static int check_format(struct store *store, enum store_use use, struct failure *failure)
{
	int64_t tables = sql_run(store, "SELECT count(*) FROM sqlite_schema", SQL_NO_VALUES);
	int64_t id, version;

	if (tables < 0)
		return sql_failed(store, failure);
	id = sql_run(store, "PRAGMA application_id", SQL_NO_VALUES);
	version = sql_run(store, "PRAGMA user_version", SQL_NO_VALUES);
	if (!id && !tables && use != STORE_READ)
		return sql_script(store, schema, failure);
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
	opened->modified_before = modification_time(opened);
	if (sqlite3_open_v2(opened->path, &opened->db, flags, NULL))
		return sql_failed(opened, failure);
	sqlite3_busy_timeout(opened->db, use == STORE_DAEMON ? DAEMON_BUSY_MS : COMMAND_BUSY_MS);
	/* The file may come from anyone. */
	sqlite3_db_config(opened->db, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, NULL);
	sqlite3_db_config(opened->db, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL);
	err = check_format(opened, use, failure);
	if (err)
		return err;
	err = sql_script(opened, settings[use], failure);
	if (err)
		return err;

	opened->modified = modification_time(opened);
	for (size_t i = 0; i < LOG_FILES; i++)
		opened->log_inodes[i] = log_inode(opened, i);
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

enum store_state store_state(struct store *store)
{
	int has_moved = 0;

	sqlite3_file_control(store->db, "main", SQLITE_FCNTL_HAS_MOVED, &has_moved);
	if (has_moved)
		return STORE_GONE;
	for (size_t i = 0; i < LOG_FILES; i++)
		if (log_inode(store, i) != store->log_inodes[i])
			return STORE_CHANGED;
	return modification_time(store) == store->modified ? STORE_CURRENT : STORE_CHANGED;
}

void store_flush(struct store *store)
{
	sqlite3_wal_checkpoint_v2(store->db, NULL, SQLITE_CHECKPOINT_TRUNCATE, NULL, NULL);
	store->modified = modification_time(store);
}

void store_detach(struct store *store)
{
	/* The file may only have been renamed, and then its log must not stay behind. */
	store_flush(store);
	sqlite3_db_config(store->db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
	for (size_t i = 0; i < LOG_FILES; i++) {
		char path[PATH_MAX];

		log_path(store, i, path);
		if (log_inode(store, i) == store->log_inodes[i])
			unlink(path);
	}
}

int store_begin(struct store *store, struct failure *failure)
{
	return sql_change(store, "BEGIN IMMEDIATE", SQL_NO_VALUES, failure);
}

int store_end(struct store *store, int err, struct failure *failure)
{
	if (!err)
		err = sql_change(store, "COMMIT", SQL_NO_VALUES, failure);
	if (err)
		sql_run(store, "ROLLBACK", SQL_NO_VALUES);
	store->modified = modification_time(store);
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

int store_skip_ids(struct store *store, int64_t last_id, struct failure *failure)
{
	int err;

	if (store_last_id(store) >= last_id)
		return 0;
	err = sql_script(store, "DELETE FROM sqlite_sequence WHERE name = 'faults'", failure);
	if (err)
		return err;
	return sql_change(store, "INSERT INTO sqlite_sequence VALUES ('faults', ?1)",
			  SQL_VALUES(SQL_INT(last_id)), failure);
}
