/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The inside of a store, and helpers for SQL. Only for the files in this folder. */
#ifndef STORE_STORE_SQL_H
#define STORE_STORE_SQL_H

#include <sqlite3.h>

#include "store/store.h"

#define MAX_STATEMENTS 64
#define LOG_FILES 2

struct store {
	sqlite3 *db;
	char *path;
	int64_t modified_before; /* the file's time before it was opened, or 0 if it is new */
	int64_t modified;	 /* its time after our latest write */
	ino_t log_inodes[LOG_FILES];
	struct {
		const char *sql;
		sqlite3_stmt *statement;
	} prepared[MAX_STATEMENTS];
};

/* A parameter: text, a number or, if neither is set, NULL. */
struct sql_value {
	const char *text;
	int64_t number;
	bool is_number;
};

#define SQL_TEXT(value) { .text = (value) }
#define SQL_INT(value) { .number = (int64_t)(value), .is_number = true }
#define SQL_VALUES(...) \
	((struct sql_value[]){ __VA_ARGS__ }), ARRAY_SIZE(((struct sql_value[]){ __VA_ARGS__ }))
#define SQL_NO_VALUES NULL, 0

DEFINE_CLEANUP(sqlite3_stmt *, sqlite3_reset)
#define __autoreset __cleanup(sqlite3_resetp)

/* @sql must be a constant. The statement stays the store's; reset it when done. */
sqlite3_stmt *sql_bind(struct store *store, const char *sql, const struct sql_value *values,
		       size_t count);
/* Gives the first column of the first row, 0 if there is no row, or -1. */
int64_t sql_run(struct store *store, const char *sql, const struct sql_value *values, size_t count);
/* Runs one statement, or a script of several without parameters, for the effect. */
int sql_change(struct store *store, const char *sql, const struct sql_value *values, size_t count,
	       struct failure *failure);
int sql_script(struct store *store, const char *sql, struct failure *failure);
/* Explains the last error. */
int sql_failed(struct store *store, struct failure *failure);

static inline const char *sql_text(sqlite3_stmt *row, int column)
{
	return (const char *)sqlite3_column_text(row, column);
}

#endif
