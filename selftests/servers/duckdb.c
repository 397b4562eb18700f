// SPDX-License-Identifier: GPL-2.0-or-later
/* duckdb LIBRARY DATABASE: runs the statements of the input. Its makers ship no shell for us. */
#include <dlfcn.h>

#include "program.h"

/* As large as duckdb_result. */
struct result {
	uint64_t opaque[6];
};

int duckdb_open(const char *path, void **database);
int duckdb_connect(void *database, void **connection);
int duckdb_query(void *connection, const char *sql, struct result *result);
const char *duckdb_result_error(struct result *result);
uint64_t duckdb_row_count(struct result *result);
uint64_t duckdb_column_count(struct result *result);
char *duckdb_value_varchar(struct result *result, uint64_t column, uint64_t row);
void duckdb_free(void *pointer);
void duckdb_destroy_result(struct result *result);

static void *library;

static void *function(const char *name)
{
	void *found = dlsym(library, name);

	REQUIRE(found);
	return found;
}

#define CALL(name, ...) ((typeof(duckdb_##name) *)function("duckdb_" #name))(__VA_ARGS__)

static void run(void *connection, const char *sql)
{
	struct result result;

	if (CALL(query, connection, sql, &result)) {
		fprintf(stderr, "%s: %s\n", sql, CALL(result_error, &result));
		exit(1);
	}
	for (uint64_t row = 0; row < CALL(row_count, &result); row++) {
		for (uint64_t column = 0; column < CALL(column_count, &result); column++) {
			char *value = CALL(value_varchar, &result, column, row);

			printf("%s%s", column ? "|" : "", value ?: "");
			CALL(free, value);
		}
		say("");
	}
	CALL(destroy_result, &result);
}

int main(int argc, char **argv)
{
	void *database, *connection;
	char *sql = NULL;
	size_t capacity;

	REQUIRE(argc == 3);
	library = dlopen(argv[1], RTLD_LAZY);
	REQUIRE(library);
	REQUIRE(!CALL(open, argv[2], &database));
	REQUIRE(!CALL(connect, database, &connection));
	while (getdelim(&sql, &capacity, ';', stdin) > 1)
		run(connection, sql);
	free(sql);
	return 0;
}
