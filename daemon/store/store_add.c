// SPDX-License-Identifier: GPL-2.0-or-later
/* Checks a fault's line of JSON, and adds it to the tables. */
#include <ctype.h>

#include "api/fault_text.h"
#include "base/hash.h"
#include "store/store_sql.h"

static int64_t add_stacks(struct store *store, const struct fault_text *text,
			  struct failure *failure)
{
	const struct sql_value values[] = { SQL_INT(hash_string(0, text->stacks)),
					    SQL_TEXT(text->stacks) };
	int64_t id =
		sql_run(store, "SELECT id FROM stacks WHERE hash = ?1 AND text = ?2", values, 2);

	if (id > 0)
		return id;
	if (!id && !fault_text_has_valid_stacks(text))
		return fail(failure, -EAGAIN,
			    "the stacks are malformed; use the output of 'mtectl export'");
	if (id || sql_run(store, "INSERT INTO stacks (hash, text) VALUES (?1, ?2)", values, 2))
		return sql_failed(store, failure);
	return sqlite3_last_insert_rowid(store->db);
}

static const char count_for_bug[] =
	"INSERT INTO bugs VALUES (?1, ?2, ?3, ?4, 1, ?5, ?5, ?6) ON CONFLICT DO UPDATE SET "
	"count = count + ?4, hosts = hosts + ?7, last_seen = max(last_seen, ?5), "
	"first_seen = min(first_seen, ?5), first_fault = iif(?5 < first_seen, ?6, first_fault)";
static const char count_for_unit[] =
	"INSERT INTO bug_units VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET count = count + ?3";

/* These totals outlast the faults that retention removes. */
static int add_to_totals(struct store *store, const struct fault_fields *fault, uint64_t source,
			 int64_t id, struct failure *failure)
{
	const char *unit = fault->unit ? fault->unit : "";
	int err, new_hosts;

	err = sql_change(store, "INSERT OR IGNORE INTO bug_hosts VALUES (?1, ?2)",
			 SQL_VALUES(SQL_TEXT(fault->bug), SQL_INT(source)), failure);
	if (err)
		return err;
	new_hosts = sqlite3_changes(store->db);
	err = sql_change(store, count_for_bug,
			 SQL_VALUES(SQL_TEXT(fault->bug), SQL_TEXT(fault->exe),
				    SQL_TEXT(fault->cause), SQL_INT(fault->count),
				    SQL_INT(fault->time), SQL_INT(id), SQL_INT(new_hosts)),
			 failure);
	if (err)
		return err;
	return sql_change(store, count_for_unit,
			  SQL_VALUES(SQL_TEXT(fault->bug), SQL_TEXT(unit), SQL_INT(fault->count)),
			  failure);
}

/* Two machines may have one name, and a name may be written in either case. */
static uint64_t source_of(const char *host, const char *machine)
{
	uint64_t hash = hash_string(0, machine);

	for (; host && *host; host++)
		hash = hash_bytes(hash, &(char){ (char)tolower((unsigned char)*host) }, 1);
	return hash;
}

static int64_t add_fault(struct store *store, const struct fault_text *text,
			 const struct fault_fields *fault, uid_t owner, struct failure *failure)
{
	uint64_t source = source_of(fault->host, fault->machine);
	int64_t stacks = add_stacks(store, text, failure), id;
	int err;

	if (stacks < 0)
		return stacks;
	/* A crash handler's fault is listed with the bug that it follows, and not counted for it. */
	if (sql_run(store,
		    "INSERT OR IGNORE INTO faults VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
		    SQL_VALUES(SQL_TEXT(fault->uid), SQL_INT(source), SQL_INT(fault->time),
			       SQL_INT(fault->follow_up ? 0 : fault->count), SQL_INT(owner),
			       SQL_INT(fault->user), SQL_INT(fault->pid), SQL_TEXT(fault->host),
			       SQL_TEXT(fault->unit), SQL_TEXT(fault->build_id),
			       SQL_TEXT(fault->bug), SQL_INT(stacks), SQL_TEXT(text->head))))
		return sql_failed(store, failure);
	if (!sqlite3_changes(store->db))
		return 0;
	id = sqlite3_last_insert_rowid(store->db);
	if (fault->follow_up)
		return id;
	err = add_to_totals(store, fault, source, id, failure);
	return err ? err : id;
}

static const char *only_text(sqlite3_stmt *row, int column)
{
	return sqlite3_column_type(row, column) == SQLITE_TEXT ? sql_text(row, column) : NULL;
}

static int64_t only_integer(sqlite3_stmt *row, int column)
{
	return sqlite3_column_type(row, column) == SQLITE_INTEGER ?
		       sqlite3_column_int64(row, column) :
		       0;
}

/* -EAGAIN if the line's fields may only be in the wrong order, which fault_text_format() mends. */
static int64_t add_line(struct store *store, const char *line, uid_t owner, struct failure *failure)
{
	__cleanup(fault_text_free) struct fault_text text = {};
	__autoreset sqlite3_stmt *row = NULL;
	struct fault_fields fault;
	int err;

	if (fault_text_split(line, &text))
		row = sql_bind(
			store,
			"SELECT ?1 ->> '$.uid', ?1 ->> '$.time', ?1 ->> '$.host', ?1 ->> '$.bug', "
			"?1 ->> '$.cause', ?1 ->> '$.machine', ?1 ->> '$.unit', ?1 ->> '$.exe', "
			"?1 ->> '$.build_id', ?1 ->> '$.format', ?1 ->> '$.count', ?1 ->> '$.pid', "
			"?1 ->> '$.follow_up', ?1 ->> '$.user' "
			"WHERE json_valid(?1) AND ?1 -> '$.id' IS NULL",
			SQL_VALUES(SQL_TEXT(text.head)));
	if (!row || sqlite3_step(row) != SQLITE_ROW)
		return fail(failure, -EAGAIN,
			    "the list \"stack\" is missing; use the output of 'mtectl export'");
	fault = (struct fault_fields){
		.uid = only_text(row, 0),
		.when = only_text(row, 1),
		.host = only_text(row, 2),
		.bug = only_text(row, 3),
		.cause = only_text(row, 4),
		.machine = only_text(row, 5),
		.unit = only_text(row, 6),
		.exe = only_text(row, 7),
		.build_id = only_text(row, 8),
		.format = only_integer(row, 9),
		.count = only_integer(row, 10),
		.pid = only_integer(row, 11),
		.follow_up = only_integer(row, 12),
		.user = only_integer(row, 13),
	};
	err = fault_fields_check(&fault, failure);
	if (err)
		return err;
	return add_fault(store, &text, &fault, owner, failure);
}

int64_t store_add(struct store *store, const char *line, uid_t owner, struct failure *failure)
{
	__autojson sd_json_variant *fault = NULL;
	__autofree char *ordered = NULL;
	int64_t id = add_line(store, line, owner, failure);

	if (id != -EAGAIN)
		return id;
	if (sd_json_parse(line, 0, &fault, NULL, NULL) < 0 || !sd_json_variant_is_object(fault))
		return fail(
			failure, -EBADMSG,
			"this is not a JSON object on one line; use the output of 'mtectl export'");
	if (fault_text_format(fault, &ordered))
		return fail(failure, -ENOMEM, "%m");
	id = add_line(store, ordered, owner, failure);
	return id == -EAGAIN ? -EBADMSG : id;
}
