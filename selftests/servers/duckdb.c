// SPDX-License-Identifier: GPL-2.0-or-later
/* duckdb LIBRARY DATABASE: runs the statements of the input. Its makers ship no shell for us. */
#include <dlfcn.h>

#include "program.h"

/* As large as duckdb_result. */
struct result {
	uint64_t opaque[6];
};

static void *library;

static void *function(const char *name)
{
	void *found = dlsym(library, name);

	REQUIRE(found);
	return found;
}

#define CALL(type, name, ...) ((type(*)())function("duckdb_" #name))(__VA_ARGS__)

static void run(void *connection, const char *sql)
{
	struct result result;

	if (CALL(int, query, connection, sql, &result)) {
		fprintf(stderr, "%s: %s\n", sql, CALL(const char *, result_error, &result));
		exit(1);
	}
	for (uint64_t row = 0; row < CALL(uint64_t, row_count, &result); row++) {
		for (uint64_t column = 0; column < CALL(uint64_t, column_count, &result);
		     column++) {
			char *value = CALL(char *, value_varchar, &result, column, row);

			printf("%s%s", column ? "|" : "", value ?: "");
			CALL(void, free, value);
		}
		say("");
	}
	CALL(void, destroy_result, &result);
}

int main(int argc, char **argv)
{
	void *database, *connection;
	char *sql = NULL;
	size_t capacity;

	REQUIRE(argc == 3);
	library = dlopen(argv[1], RTLD_LAZY);
	REQUIRE(library);
	REQUIRE(!CALL(int, open, argv[2], &database));
	REQUIRE(!CALL(int, connect, database, &connection));
	while (getdelim(&sql, &capacity, ';', stdin) > 1)
		run(connection, sql);
	free(sql);
	return 0;
}
