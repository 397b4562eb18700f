// SPDX-License-Identifier: GPL-2.0-or-later
/* Answers questions about faults and bugs, as JSON. */
#include <string.h>

#include "base/text.h"
#include "base/timestamp.h"
#include "store/store_query.h"
#include "store/store_sql.h"

/* With these a reply stays within what varlink carries. */
#define PAGE_FAULTS "100"
#define PAGE_BYTES (4 << 20)

/* The parameters are those of add_list(). */
#define MATCHES                                                                        \
	" id > ?2 AND id <= ?1 AND time >= ?3 AND (?4 = 0 OR time <= ?4)"              \
	" AND (?5 = 0 OR pid = ?5) AND (?6 IS NULL OR unit IN (?6, ?6 || '.service'))" \
	" AND (?8 = 0 OR owner = ?8) "
#define OF_BUG " FROM faults WHERE bug = ?7 AND" MATCHES
#define FAULTS \
	"SELECT id, head, (SELECT text FROM stacks WHERE stacks.id = faults.stacks) FROM faults WHERE"
#define STEPS STRINGIFY(TIMELINE_STEPS)
#define RANKED " ORDER BY count DESC, last_seen DESC"

#define FIELD(name, type, parser, flags) \
	{ #name, type, sd_json_dispatch_##parser, offsetof(struct query, name), flags }

const sd_json_dispatch_field query_fields[] = {
	FIELD(id, _SD_JSON_VARIANT_TYPE_INVALID, int64, 0),
	FIELD(after, _SD_JSON_VARIANT_TYPE_INVALID, int64, 0),
	FIELD(since, _SD_JSON_VARIANT_TYPE_INVALID, int64, 0),
	FIELD(until, _SD_JSON_VARIANT_TYPE_INVALID, int64, 0),
	FIELD(pid, _SD_JSON_VARIANT_TYPE_INVALID, int64, 0),
	FIELD(unit, SD_JSON_VARIANT_STRING, const_string, SD_JSON_NULLABLE),
	FIELD(bug, SD_JSON_VARIANT_STRING, const_string, SD_JSON_NULLABLE),
	FIELD(first, SD_JSON_VARIANT_BOOLEAN, stdbool, 0),
	{},
};

static int convert_fault(sqlite3_stmt *row, sd_json_variant **fault)
{
	int length = sqlite3_column_bytes(row, 1);
	__autofree char *line = NULL;

	if (length < 2 || !sql_text(row, 2))
		return -EINVAL;
	if (asprintf(&line, "{\"id\":%lld,%.*s%s", sqlite3_column_int64(row, 0), length - 2,
		     sql_text(row, 1) + 1, sql_text(row, 2)) < 0)
		return -ENOMEM;
	return sd_json_parse(line, 0, fault, NULL, NULL);
}

/* Each column becomes a field of its name. Those named "..._seen" are times. */
static int convert_columns(sqlite3_stmt *row, sd_json_variant **object)
{
	int err = 0;

	for (int i = 0; i < sqlite3_column_count(row) && err >= 0; i++) {
		const char *name = sqlite3_column_name(row, i);

		if (sqlite3_column_type(row, i) != SQLITE_INTEGER)
			err = sd_json_variant_merge_objectbo(
				object, JSON_PAIR_TEXT(name, sql_text(row, i)));
		else if (strstr(name, "_seen"))
			err = sd_json_variant_set_field_string(
				object, name, timestamp_format(sqlite3_column_int64(row, i)).text);
		else
			err = sd_json_variant_set_field_integer(object, name,
								sqlite3_column_int64(row, i));
	}
	return err;
}

static int add_list(struct store *store, const char *name, const char *sql,
		    const struct query *query, sd_json_variant **reply, struct failure *failure)
{
	__autoreset sqlite3_stmt *select = sql_bind(
		store, sql,
		SQL_VALUES(SQL_INT(query->id ? query->id : INT64_MAX),
			   SQL_INT(query->id > 0 ? query->id - 1 : query->after),
			   SQL_INT(query->since), SQL_INT(query->until), SQL_INT(query->pid),
			   SQL_TEXT(query->unit), SQL_TEXT(query->bug), SQL_INT(query->viewer)));
	bool of_faults = !strcmp(name, "faults");
	__autojson sd_json_variant *items = NULL;
	int err = sd_json_variant_new_array(&items, NULL, 0), step = SQLITE_ERROR;
	size_t bytes = 0;

	while (select && err >= 0 && bytes < PAGE_BYTES &&
	       (step = sqlite3_step(select)) == SQLITE_ROW) {
		__autojson sd_json_variant *item = NULL;

		err = (of_faults ? convert_fault : convert_columns)(select, &item);
		if (err >= 0)
			err = sd_json_variant_append_array(&items, item);
		if (of_faults)
			bytes += sqlite3_column_bytes(select, 1) + sqlite3_column_bytes(select, 2);
	}
	if (err >= 0)
		err = sd_json_variant_set_field(reply, name, items);
	if (err == -ENOMEM)
		return fail(failure, err, "cannot read the store: %m");
	if (err < 0)
		return fail(failure, -EUCLEAN, "%s holds a damaged fault; move it away",
			    store->path);
	return step == SQLITE_DONE || step == SQLITE_ROW ? 0 : sql_failed(store, failure);
}

static const char *select_faults(const struct query *query)
{
	if (!query->bug)
		return FAULTS MATCHES "ORDER BY id LIMIT " PAGE_FAULTS;
	if (query->first)
		return FAULTS " bug = ?7 AND" MATCHES "ORDER BY count = 0, time LIMIT 1";
	return FAULTS " bug = ?7 AND" MATCHES "ORDER BY id LIMIT " PAGE_FAULTS;
}

static const char *select_bugs(const struct query *query)
{
	if (!query->since && !query->until && !query->pid && !query->unit && !query->viewer)
		return "SELECT bug, exe, cause, count, hosts, first_seen, last_seen FROM bugs "
		       "WHERE ?7 IS NULL OR bug = ?7" RANKED " LIMIT " STRINGIFY(MAX_LISTED_BUGS);
	/* The plus keeps SQLite from walking the index, which would visit the rows at random. */
	return "SELECT bug, head ->> 'exe' AS exe, cause, found.count AS count, found.hosts AS hosts, "
	       "found.first_seen AS first_seen, found.last_seen AS last_seen FROM "
	       "(SELECT min(id) AS id, sum(count) AS count, count(DISTINCT source) AS hosts, "
	       "min(time) AS first_seen, max(time) AS last_seen FROM faults "
	       "WHERE count > 0 AND (?7 IS NULL OR bug = ?7) AND" MATCHES "GROUP BY +bug) AS found "
	       "JOIN faults USING (id) JOIN bugs USING (bug)" RANKED
	       " LIMIT " STRINGIFY(MAX_LISTED_BUGS);
}

static int describe_bug(struct store *store, const struct query *query, sd_json_variant **reply,
			struct failure *failure)
{
	static const char hosts[] = "SELECT host, sum(count) AS count" OF_BUG
				    "GROUP BY source ORDER BY 2 DESC, 1 LIMIT 10";
	static const char builds[] =
		"SELECT build_id, sum(count) AS count, count(DISTINCT source) AS hosts" OF_BUG
		"GROUP BY build_id ORDER BY 2 DESC, 1 LIMIT 10";
	static const char timeline[] = "SELECT (time - ?3) / ((?4 - ?3) / " STEPS " + 1) AS step, "
				       "sum(count) AS count" OF_BUG "AND ?4 > 0 GROUP BY 1";
	int err = add_list(store, "hosts", hosts, query, reply, failure);

	if (err)
		return err;
	err = add_list(store, "builds", builds, query, reply, failure);
	if (err)
		return err;
	return add_list(store, "timeline", timeline, query, reply, failure);
}

int store_answer(struct store *store, const char *method, const struct query *query,
		 sd_json_variant **reply, struct failure *failure)
{
	__autojson sd_json_variant *built = NULL;
	int err;

	if (!strcmp(method, "ListFaults"))
		err = add_list(store, "faults", select_faults(query), query, &built, failure);
	else if (!strcmp(method, "ListBugs"))
		err = add_list(store, "bugs", select_bugs(query), query, &built, failure);
	else
		err = describe_bug(store, query, &built, failure);
	if (err)
		return err;
	if (sd_json_variant_set_field_integer(&built, "last", store_last_id(store)) < 0)
		return fail(failure, -ENOMEM, "%m");
	*reply = TAKE(built);
	return 0;
}

/* The oldest series keep their labels and the rest are summed, so each count only grows. */
int store_totals(struct store *store, sd_json_variant **totals, struct failure *failure)
{
	static const char series[] =
		"SELECT iif(named, unit, 'other') AS unit, iif(named, cause, 'other') AS cause, "
		"iif(named, bug, 'other') AS bug, sum(count) AS value FROM "
		"(SELECT unit, cause, bug, bug_units.count AS count, "
		"row_number() OVER (ORDER BY bug_units.rowid) <= 200 AS named "
		"FROM bug_units JOIN bugs USING (bug)) GROUP BY 1, 2, 3";
	static const char newest[] = "SELECT cause, bug, first_seen / 1000000 AS value FROM bugs "
				     "ORDER BY first_seen DESC LIMIT 20";
	const struct query all = {};
	int err = add_list(store, "series", series, &all, totals, failure);

	if (err)
		return err;
	return add_list(store, "newest", newest, &all, totals, failure);
}
