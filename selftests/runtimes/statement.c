// SPDX-License-Identifier: GPL-2.0-or-later
/* For each line, runs a query, does what the line says, and tells whether the lookaside served. */
#include <sqlite3.h>

#include "program.h"

static sqlite3_stmt *query(sqlite3 *db, const char **text)
{
	sqlite3_stmt *statement;

	REQUIRE(!sqlite3_prepare_v2(db, "SELECT printf('%040d', 7)", -1, &statement, NULL));
	REQUIRE(sqlite3_step(statement) == SQLITE_ROW);
	*text = (const char *)sqlite3_column_text(statement, 0);
	REQUIRE(strlen(*text) == 40);
	return statement;
}

static int lookaside_hits(sqlite3 *db)
{
	int unused, hits;

	REQUIRE(!sqlite3_db_status(db, SQLITE_DBSTATUS_LOOKASIDE_HIT, &unused, &hits, true));
	return hits;
}

/* Connections come and go, and one that is out of memory recovers. */
static void strain(sqlite3 *db)
{
	long before = 0;
	int size;

	for (int i = 0; i < 300; i++) {
		sqlite3 *other;

		REQUIRE(!sqlite3_open(":memory:", &other) &&
			!sqlite3_exec(other, "CREATE TABLE t(a)", NULL, NULL, NULL));
		REQUIRE(!sqlite3_close(other));
		before = i == 100 ? status_kilobytes("VmRSS") : before;
	}
	REQUIRE(status_kilobytes("VmRSS") < before + 1024);

	sqlite3_hard_heap_limit64(sqlite3_memory_used() + 100000);
	REQUIRE(sqlite3_exec(db, "SELECT randomblob(1000000)", NULL, NULL, NULL) == SQLITE_NOMEM);
	sqlite3_hard_heap_limit64(0);
	REQUIRE(!sqlite3_db_status(db, SQLITE_DBSTATUS_STMT_USED, &size, &(int){ 0 }, false) &&
		size > 100);
}

int main(void)
{
	sqlite3_stmt *held;
	const char *text;
	char line[32];
	sqlite3 *db;

	REQUIRE(!sqlite3_open(":memory:", &db));
	held = query(db, &text);
	say("ready");
	while (scanf("%31s", line) == 1) {
		if (!strcmp(line, "strain"))
			strain(db);
		lookaside_hits(db);
		/* Its objects are from before the last change of protection. */
		REQUIRE(!sqlite3_finalize(held));
		held = query(db, &text);
		if (!strcmp(line, "use")) {
			REQUIRE(!sqlite3_finalize(held));
			held = NULL;
			touch(text);
		}
		say(lookaside_hits(db) ? "lookaside" : "none");
	}
	return sqlite3_finalize(held) || sqlite3_close(db);
}
