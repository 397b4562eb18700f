// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * pool-orders default|pool FILE TRANSACTIONS SQL: TPC-C's five transactions, in
 * its mix, on one small warehouse. SQL runs first, and sets the pragmas.
 *
 * Prints a digest of all results and of the final tables. A second line has the
 * nanoseconds that the transactions took, the cache's hits and its misses.
 */
#include <inttypes.h>
#include <string.h>

#include <mtectl/sqlite.h>

#include "program.h"

#define DISTRICTS 10
#define CUSTOMERS 60
#define ITEMS 2000

/* Runs a statement that is prepared once, with integer parameters. */
#define RUN(sql, ...)                                          \
	({                                                     \
		static sqlite3_stmt *statement;                \
		const int64_t parameters[8] = { __VA_ARGS__ }; \
		run(&statement, sql, parameters);              \
	})

static const char schema[] =
	"CREATE TABLE warehouse(id INTEGER PRIMARY KEY, ytd);"
	"CREATE TABLE district(id INTEGER PRIMARY KEY, ytd, next_order);"
	"CREATE TABLE customer(district, id, name, balance, data, PRIMARY KEY(district, id));"
	"CREATE INDEX by_name ON customer(district, name);"
	"CREATE TABLE item(id INTEGER PRIMARY KEY, price, data);"
	"CREATE TABLE stock(id INTEGER PRIMARY KEY, quantity, ytd, data);"
	"CREATE TABLE orders(district, id, customer, carrier, PRIMARY KEY(district, id));"
	"CREATE INDEX by_customer ON orders(district, customer, id);"
	"CREATE TABLE new_order(district, id, PRIMARY KEY(district, id));"
	"CREATE TABLE line(district, order_id, number, item, amount, data,"
	"  PRIMARY KEY(district, order_id, number));"
	"CREATE TABLE history(district, customer, amount, data);"
	"INSERT INTO warehouse VALUES(1, 0);";

static sqlite3 *db;
static uint64_t digest, seed = 1;

static void check(bool ok)
{
	if (!ok) {
		fprintf(stderr, "SQLite: %s\n", sqlite3_errmsg(db));
		exit(1);
	}
}

static void add_to_digest(const unsigned char *text)
{
	for (; text && *text; text++)
		digest = (digest ^ *text) * 0x100000001b3;
}

/* Returns the first column of the last row, or 0. */
static int64_t run(sqlite3_stmt **statement, const char *sql, const int64_t *parameters)
{
	int64_t first = 0;
	int status;

	check(*statement || !sqlite3_prepare_v2(db, sql, -1, statement, NULL));
	for (int i = sqlite3_bind_parameter_count(*statement); i; i--)
		sqlite3_bind_int64(*statement, i, parameters[i - 1]);
	while ((status = sqlite3_step(*statement)) == SQLITE_ROW) {
		first = sqlite3_column_int64(*statement, 0);
		for (int i = sqlite3_column_count(*statement); i; i--) {
			if (sqlite3_column_type(*statement, i - 1) == SQLITE_INTEGER)
				digest = digest * 31 + sqlite3_column_int64(*statement, i - 1);
			else
				add_to_digest(sqlite3_column_text(*statement, i - 1));
		}
	}
	check(status == SQLITE_DONE && !sqlite3_reset(*statement));
	return first;
}

static int64_t pick(int64_t count)
{
	return 1 + next_random(&seed) % count;
}

static void populate(void)
{
	check(!sqlite3_exec(db, schema, NULL, NULL, NULL));
	RUN("BEGIN");
	for (int64_t id = 1; id <= ITEMS; id++) {
		RUN("INSERT INTO item VALUES(?1, ?2, printf('%70d', ?1))", id, pick(10000));
		RUN("INSERT INTO stock VALUES(?1, ?2, 0, printf('%290d', ?1))", id, 9 + pick(91));
	}
	for (int64_t district = 1; district <= DISTRICTS; district++) {
		RUN("INSERT INTO district VALUES(?, 0, 1)", district);
		for (int64_t id = 1; id <= CUSTOMERS; id++)
			RUN("INSERT INTO customer VALUES(?1, ?2, ?2 / 3, 0, printf('%600d', ?2))",
			    district, id);
	}
	RUN("COMMIT");
}

/* One in a hundred names an item that does not exist, and must be rolled back. */
static bool place_order(int64_t district, int64_t customer)
{
	int64_t id = RUN("SELECT next_order FROM district WHERE id = ?", district);

	RUN("UPDATE district SET next_order = next_order + 1 WHERE id = ?", district);
	RUN("SELECT name, balance FROM customer WHERE district = ? AND id = ?", district, customer);
	RUN("INSERT INTO orders VALUES(?, ?, ?, NULL)", district, id, customer);
	RUN("INSERT INTO new_order VALUES(?, ?)", district, id);
	for (int64_t number = 4 + pick(11); number; number--) {
		int64_t item = pick(ITEMS), quantity = pick(10);
		int64_t price = RUN("SELECT price FROM item WHERE id = ?", item);

		RUN("SELECT quantity FROM stock WHERE id = ?", item);
		RUN("UPDATE stock SET ytd = ytd + ?2, quantity = quantity - ?2 +"
		    " 91 * (quantity < ?2 + 10) WHERE id = ?1",
		    item, quantity);
		RUN("INSERT INTO line VALUES(?1, ?2, ?3, ?4, ?5, printf('%24d', ?4))", district, id,
		    number, item, price * quantity);
	}
	return pick(100) != 1;
}

static void payment(int64_t district, int64_t customer)
{
	int64_t amount = pick(5000);

	RUN("UPDATE warehouse SET ytd = ytd + ?", amount);
	RUN("UPDATE district SET ytd = ytd + ? WHERE id = ?", amount, district);
	customer = RUN("SELECT id FROM customer WHERE district = ? AND name = ? ORDER BY id",
		       district, customer / 3);
	RUN("UPDATE customer SET balance = balance - ?1, data = substr(?1 || data, 1, 600)"
	    " WHERE district = ?2 AND id = ?3",
	    amount, district, customer);
	RUN("INSERT INTO history VALUES(?1, ?2, ?3, printf('%24d', ?3))", district, customer,
	    amount);
}

static void order_status(int64_t district, int64_t customer)
{
	int64_t id = RUN("SELECT max(id) FROM orders WHERE district = ? AND customer = ?", district,
			 customer);

	RUN("SELECT * FROM line WHERE district = ? AND order_id = ?", district, id);
}

static void delivery(void)
{
	for (int64_t district = 1; district <= DISTRICTS; district++) {
		int64_t id = RUN("SELECT min(id) FROM new_order WHERE district = ?", district);

		RUN("DELETE FROM new_order WHERE district = ? AND id = ?", district, id);
		RUN("UPDATE orders SET carrier = ? WHERE district = ? AND id = ?", pick(10),
		    district, id);
		RUN("UPDATE customer SET balance = balance +"
		    " (SELECT sum(amount) FROM line WHERE district = ?1 AND order_id = ?2)"
		    " WHERE district = ?1 AND"
		    " id = (SELECT customer FROM orders WHERE district = ?1 AND id = ?2)",
		    district, id);
	}
}

static void stock_level(int64_t district)
{
	RUN("SELECT count(DISTINCT item) FROM line JOIN stock ON stock.id = item"
	    " WHERE district = ?1 AND quantity < ?2 AND"
	    " order_id >= (SELECT next_order - 20 FROM district WHERE id = ?1)",
	    district, 9 + pick(11));
}

static void transaction(void)
{
	int64_t kind = pick(100), district = pick(DISTRICTS), customer = pick(CUSTOMERS);
	bool good = true;

	RUN("BEGIN");
	if (kind <= 45)
		good = place_order(district, customer);
	else if (kind <= 88)
		payment(district, customer);
	else if (kind <= 92)
		order_status(district, customer);
	else if (kind <= 96)
		delivery();
	else
		stock_level(district);
	if (good)
		RUN("COMMIT");
	else
		RUN("ROLLBACK");
}

/* Moves, truncates and drops pages, which the transactions alone would not. */
static void maintain(void)
{
	RUN("BEGIN");
	RUN("DELETE FROM stock WHERE id % 2");
	RUN("ROLLBACK");
	RUN("DELETE FROM item WHERE id > 500");
	sqlite3_db_release_memory(db);
	RUN("VACUUM");
	RUN("SELECT * FROM customer, district ON district.id = district ORDER BY 1, 2");
	RUN("SELECT id, quantity, ytd FROM stock");
	RUN("SELECT * FROM line");
	RUN("SELECT * FROM orders");
	RUN("SELECT * FROM history");
	REQUIRE(RUN("SELECT group_concat(integrity_check) = 'ok' FROM pragma_integrity_check"));
}

static int take_count(int which)
{
	int count, highest;

	sqlite3_db_status(db, which, &count, &highest, 1);
	return count;
}

int main(int argc, char **argv)
{
	int hits, misses;
	int64_t time;

	REQUIRE(argc == 5);
	if (!strcmp(argv[1], "pool"))
		REQUIRE(mtectl_sqlite_install() == SQLITE_OK);
	check(!sqlite3_open(argv[2], &db) && !sqlite3_exec(db, argv[4], NULL, NULL, NULL));
	populate();

	take_count(SQLITE_DBSTATUS_CACHE_HIT);
	take_count(SQLITE_DBSTATUS_CACHE_MISS);
	time = clock_ns(CLOCK_MONOTONIC);
	for (long left = strtol(argv[3], NULL, 10); left > 0; left--)
		transaction();
	time = clock_ns(CLOCK_MONOTONIC) - time;
	hits = take_count(SQLITE_DBSTATUS_CACHE_HIT);
	misses = take_count(SQLITE_DBSTATUS_CACHE_MISS);

	maintain();
	while (sqlite3_next_stmt(db, NULL))
		sqlite3_finalize(sqlite3_next_stmt(db, NULL));
	check(!sqlite3_close(db));
	REQUIRE(sqlite3_shutdown() == SQLITE_OK);
	printf("%016" PRIx64 "\n%" PRIi64 " %d %d\n", digest, time, hits, misses);
	return 0;
}
